#include "incompat/metrics/registry.hpp"

#include "io/file.hpp"
#include "methods/entries.hpp"

namespace incompat {
namespace detail {

#define INCOMPAT_METRIC(name) Metric name##_metric();
#include "metrics/metrics.def"
#undef INCOMPAT_METRIC

#define INCOMPAT_SCORE(name) ScoreKind name##_score();
#include "scores/scores.def"
#undef INCOMPAT_SCORE

namespace {

const Entries<Metric>& built_in_metrics() {
  static const Entries<Metric> all{
#define INCOMPAT_METRIC(name) built_in(name##_metric()),
#include "metrics/metrics.def"
#undef INCOMPAT_METRIC
  };
  return all;
}

const Entries<ScoreKind>& built_in_scores() {
  static const Entries<ScoreKind> all{
#define INCOMPAT_SCORE(name) built_in(name##_score()),
#include "scores/scores.def"
#undef INCOMPAT_SCORE
  };
  return all;
}

bool can_run(const auto& entry) { return static_cast<bool>(entry.run); }
bool can_run(const ScoreKind& score) {
  return score.run || score.terms || score.draws || score.of == ScoreKind::Of::kGiven;
}

template <class Entry>
void add_entry(Entries<Entry>& entries, Entry entry, std::string_view kind) {
  require(!entry.about.name.empty(), "a {} has no name. Give it one.", kind);
  require(can_run(entry), "the {} '{}' has nothing to run. Set its `run`.", kind, entry.about.name);
  entry.about.built_in = false;  // it may be a copy of ours, and changed
  entries.push_back(std::make_shared<const Entry>(std::move(entry)));
}

bool is_form_file(const std::string& text) { return extension_of(text) == ".npz" || extension_of(text) == ".json"; }

Reference parse_reference(const Entries<Method>& methods, const std::string& text) {
  const auto named_so = [&](const auto& method) { return method->about.name == text; };
  std::string method = text;
  if (std::ranges::none_of(methods, named_so)) std::ranges::replace(method, '+', ':');
  if (!find_entry(methods, method) && !extension_of(text).empty()) return {.file = text};
  return {.method = choose(methods, method, "method")};
}

}  // namespace
}  // namespace detail

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

Registry::Registry() : methods_(built_in_methods()), metrics_(built_in_metrics()), scores_(built_in_scores()) {}

Registry& Registry::add(Method method) {
  add_entry(methods_, std::move(method), "method");
  return *this;
}

Registry& Registry::add(Metric metric) {
  add_entry(metrics_, std::move(metric), "metric");
  return *this;
}

Registry& Registry::add(ScoreKind score) {
  add_entry(scores_, std::move(score), "score");
  return *this;
}

void Registry::resolve_references(Options& options) const {
  for (const Option& option : options.table()) {
    if (option.type != Option::Type::kReference || options.is(option.name, "auto") || options.is(option.name, "off")) {
      continue;
    }
    OptionValue value = options.value(option.name);
    value.meaning = parse_reference(methods_, value.text);
    options.set(option.name, std::move(value));
  }
}

MethodChoice Registry::method(const std::string& text) const {
  MethodChoice choice = choose(methods_, text, "method");
  resolve_references(choice.options);
  return choice;
}

MetricChoice Registry::metric(const std::string& text) const {
  if (!find_entry(metrics_, text)) {
    require(!find_entry(scores_, text), "{} is not a quadratic form, so it has no index. Pass it to [[scores]].",
            name_in(text));
    if (is_form_file(text)) {
      MetricChoice from_file = with_defaults(built_in(user_metric()));
      from_file.label = text;
      from_file.options.set("file", text);
      return from_file;
    }
  }
  MetricChoice choice = choose(metrics_, text, "metric");
  resolve_references(choice.options);
  return choice;
}

ScoreChoice Registry::score(const std::string& text) const {
  ScoreChoice choice = choose(scores_, text, "score");
  resolve_references(choice.options);
  return choice;
}

bool Registry::is_score(const std::string& text) const {
  if (find_entry(scores_, text)) return true;
  require(find_entry(metrics_, text) || is_form_file(text), "'{}' is not a score or a metric. Use one of: {}, {}.",
          name_in(text), names_of(scores_), names_of(metrics_));
  return false;
}

}  // namespace incompat
