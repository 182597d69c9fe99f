#include "archive/collection.hpp"
#include "render/sentences.hpp"
#include "run/calls.hpp"
#include "run/request.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace incompat {
namespace detail {
namespace {

std::vector<MeasuredMethod> given_methods(const AnalysisOptions& options, const Aims& aims, Index features) {
  std::vector<MeasuredMethod> methods;
  const std::vector<GivenMap> maps = parse_maps(options);
  for (std::size_t i = 0; i < maps.size(); ++i) {
    const std::string& name = maps[i].name;
    const Array map = MapStack(options.attributions[i], {InputSource{"forms", {}}}).at(0);
    require(map.values.size() == features,
            "the attribution '{}' has shape {}, and the forms have {} features. Give one value for each.", name,
            shape_text(map.shape), features);
    require(map.values.allFinite(), "the attribution '{}' holds NaN or infinity. Replace those values.", name);
    const Vector values = maps[i].pooling == Pooling::kAbsolute ? map.values.cwiseAbs() : map.values;
    methods.push_back({.name = aims.name_for(name), .attribution = {values}, .given = true});
  }
  return methods;
}

/// Reads the files in parallel, since reading a single one cannot use several threads.
std::vector<SampledForm> read_forms(const std::vector<std::filesystem::path>& files, const std::string& encoding) {
  std::vector<std::optional<SampledForm>> read(files.size());
  std::vector<std::exception_ptr> failures(files.size());
#pragma omp parallel for schedule(dynamic)
  for (std::size_t i = 0; i < files.size(); ++i) {
    try {
      read[i] = read_form(files[i], encoding);
    } catch (...) {
      failures[i] = std::current_exception();
    }
  }
  std::vector<SampledForm> forms;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (failures[i]) std::rethrow_exception(failures[i]);
    forms.push_back(read[i].value());
  }
  return forms;
}

}  // namespace

Report analyze_files(const std::vector<std::filesystem::path>& files, AnalysisOptions options) {
  std::map<std::filesystem::path, int> uses;
  for (const auto& file : files) ++uses[file.stem()];
  const std::vector<SampledForm> read = read_forms(files, options.encoding);
  std::vector<NamedForm> forms;
  std::map<std::string, int> seen;
  for (const auto& file : files) {
    std::string name = as_utf8((uses[file.stem()] > 1 ? file.parent_path() / file.stem() : file.stem()).string());
    if (const int count = ++seen[name]; count > 1) name += fmt::format("-{}", count);
    forms.push_back({name, read[forms.size()]});
    options.files_read.push_back(file);
  }
  return analyze(forms, options);
}

}  // namespace detail

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

Report analyze(const std::vector<NamedForm>& forms, const AnalysisOptions& options) {
  require(!forms.empty(), "there is no form to analyse. Give two or more.");
  const Index features = forms[0].form.form().dimension();
  std::vector<std::string> names;
  std::vector<MeasuredMetric> metrics;
  for (const auto& [name, form] : forms) {
    require(form.form().dimension() == features,
            "{} has {} features, and {} has {}. Compare forms of the same size only.", name, form.form().dimension(),
            forms[0].name, features);
    names.push_back(name);
    metrics.push_back({name, form});
  }
  const Aims aims = parse_aims(options, {.metrics = names});
  Study study = study_forms(std::move(metrics), given_methods(options, aims, features), aims, options.total);
  add_words(study, nullptr, as_flag);

  Entry entry = entry_of(study, view_of(study, nullptr), false);
  // Forms have no input to identify them, so the results' hash serves as the identity.
  const InputKeys keys{.identity = hex(hash_bytes(text_of(entry.json)))};
  Record record{
      .name = study.result.name, .keys = keys, .files = marks_of(entry.files), .entry = std::move(entry.json)};
  RunFolder memory(std::filesystem::path{});
  memory.commit(std::move(record), std::move(entry.files));

  ReportState state =
      collect({.identity = Identity::of_analysis(options, names), .inputs = {study.result.name}}, {memory.home()});
  state.files_read = options.files_read;
  for (const GivenAttribution& given : options.attributions) state.files_read.push_back(given.file);
  return Report(std::make_shared<const ReportState>(std::move(state)));
}

}  // namespace incompat
