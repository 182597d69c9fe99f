#include "incompat/metrics/registry.hpp"

#include "io/file.hpp"
#include "scores/built_in.hpp"
#include "support/calling_thread.hpp"

namespace incompat {
namespace detail {
namespace {

/// Finds the entry that a text names. A later entry hides an earlier one of its name, unless the text has options and
/// the later one takes none. A user's name may itself contain a colon, so a match of the whole text wins.
template <class Entry>
std::shared_ptr<const Entry> find_entry(const Entries<Entry>& entries, std::string_view text) {
  const std::string name = name_in(text);
  std::shared_ptr<const Entry> by_whole_text;
  std::shared_ptr<const Entry> by_name;
  for (const auto& entry : entries) {
    if (entry->about.name == text) by_whole_text = entry;
    if (entry->about.name == name && (!by_name || !entry->about.options.empty())) by_name = entry;
  }
  return by_whole_text ? by_whole_text : by_name;
}

template <class Entry>
Choice<Entry> choose(const Entries<Entry>& entries, const std::string& text, std::string_view kind) {
  const auto entry = find_entry(entries, text);
  if (!entry) refuse("'{}' is not a {}. Use one of: {}.", name_in(text), kind, names_of(entries));
  if (entry->about.name == text) return with_defaults(entry);
  return {text, entry, Options(text, entry->about.options)};
}

const Entries<Metric>& built_in_metrics() {
  static const Entries<Metric> all{
#define INCOMPAT_METRIC(name) built_in(name##_metric()),
#include "metrics/metrics.def"
#undef INCOMPAT_METRIC
  };
  return all;
}

const Entries<ScoreKind>& built_in_scores() {
  static const Entries<ScoreKind> all = [] {
    const std::vector<std::vector<ScoreKind>> groups{
#define INCOMPAT_SCORE(name) {name##_score()},
#define INCOMPAT_SCORES(name) name##_scores(),
#include "scores/scores.def"
#undef INCOMPAT_SCORE
#undef INCOMPAT_SCORES
    };
    Entries<ScoreKind> entries;
    for (const auto& group : groups) std::ranges::transform(group, std::back_inserter(entries), built_in<ScoreKind>);
    return entries;
  }();
  return all;
}

bool can_run(const auto& entry) { return static_cast<bool>(entry.run); }
bool can_run(const ScoreKind& score) {
  return score.run || score.terms || score.draws || score.of == ScoreKind::Of::kGiven;
}

template <class Result, class... Arguments>
void keep_on_calling_thread(std::function<Result(Arguments...)>& function) {
  if (!function) return;
  function = [own = std::move(function)](Arguments... arguments) {
    return on_calling_thread([&] { return own(arguments...); });
  };
}

void keep_all_on_calling_thread(auto&... functions) { (keep_on_calling_thread(functions), ...); }

/// A user's functions need not be thread-safe.
void keep_on_calling_thread(Method& method) {
  keep_all_on_calling_thread(method.work, method.run, method.run_nearby, method.run_together);
}

void keep_on_calling_thread(Metric& metric) { keep_all_on_calling_thread(metric.work, metric.run, metric.set_rate); }

void keep_on_calling_thread(ScoreKind& score) {
  if (score.terms) {
    score.terms = [own = std::move(score.terms)](const Probe& probe, Options& options) {
      RankingTerms terms = own(probe, options);
      keep_on_calling_thread(terms.values);
      return terms;
    };
  }
  keep_all_on_calling_thread(score.work, score.run, score.terms, score.draws, score.has_terms, score.optimum,
                             score.work_key);
}

template <class Entry>
void add_entry(Entries<Entry>& entries, Entry entry, std::string_view kind) {
  require(!entry.about.name.empty(), "a {} has no name. Give it one.", kind);
  require(can_run(entry), "the {} '{}' has nothing to run. Set its `run`.", kind, entry.about.name);
  entry.about.built_in = false;  // even if it began as a copy of a built-in entry
  keep_on_calling_thread(entry);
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

template <class Entry>
Choice<Entry> resolved(const Registry& registry, Choice<Entry> choice) {
  registry.resolve_references(choice.options);
  return choice;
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
  return resolved(*this, choose(methods_, text, "method"));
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
  return resolved(*this, choose(metrics_, text, "metric"));
}

ScoreChoice Registry::score(const std::string& text) const { return resolved(*this, choose(scores_, text, "score")); }

bool Registry::is_score(const std::string& text) const {
  if (find_entry(scores_, text)) return true;
  require(find_entry(metrics_, text) || is_form_file(text), "'{}' is not a score or a metric. Use one of: {}, {}.",
          name_in(text), names_of(scores_), names_of(metrics_));
  return false;
}

}  // namespace incompat
