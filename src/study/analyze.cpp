#include "study/store.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

Report analyze(const std::vector<NamedForm>& forms, const AnalysisOptions& options) {
  require(!forms.empty(), "there is no form to analyse. Give two or more.");
  const Index d = forms[0].form.form().dimension();
  Case study{.name = "forms", .features = d, .setting = fmt::format("{} features", d)};
  std::vector<std::string> names;
  std::vector<std::string> notices;
  for (const auto& [name, form] : forms) {
    require(form.form().dimension() == d, "{} has {} features, and {} has {}. Compare forms of the same size only.",
            name, form.form().dimension(), forms[0].name, d);
    if (form.draws() == 0 && form.form().minimum() < 0) {
      notices.push_back(fmt::format("{} has a negative minimum, so it is not a mean of squares. Check its c.", name));
    }
    study.metrics.push_back({name, form});
    names.push_back(name);
  }
  check_analysis(options, names, {});
  for (const GivenAttribution& given : options.attributions) {
    const Array map = map_for(given, 0, 1);
    require(map.values.size() == d,
            "the attribution '{}' has shape {}, and the forms have {} features. Give one value for each.", given.name,
            shape_text(map.shape), d);
    require(map.values.allFinite(), "the attribution '{}' holds NaN or infinity. Replace those values.", given.name);
    study.methods.push_back({given.name, {given.pool == "abs" ? map.values.cwiseAbs() : map.values}, true});
  }
  study.assess_pairs(options.negligible);
  Entry entry{{{"name", study.name},
               {"target", nullptr},
               {"features", d},
               {"setting", study.setting},
               {"forward_passes", 0},
               {"notices", notices}}};
  describe_case(study, options, entry);

  Json settings = settings_of(options);
  settings["metrics"] = names;
  const auto store = std::make_shared<Store>();
  store->put_entry(study.name, "", std::move(entry));
  return collect({{"format", kRunFormat},
                  {"settings", settings},
                  {"fingerprint", {{"model", "none"}, {"metrics", names}}},
                  {"shard", {{"index", 0}, {"count", 1}, {"total", 1}}},
                  {"inputs", {study.name}}},
                 {{study.name, store}});
}

}  // namespace incompat
