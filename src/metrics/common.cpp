// What several metrics share.
#include "io/file.hpp"
#include "metrics/metric.hpp"

namespace incompat::detail {

double no_metric_work(const Probe& /*probe*/, const Options& /*options*/) { return 0; }

double work_of_draws(const Probe& probe, const Options& options) {
  if (!options.is("samples", "all")) return options.number("samples");
  return std::exp2(std::min<Index>(probe.features().count(), 20));
}

Option samples_option(bool can_enumerate) {
  Option option = count_option("samples", "auto", "draws; auto is --samples");
  if (can_enumerate) {
    option.words.emplace_back("all");
    option.help += ", and all enumerates every mask";
  }
  return option;
}

Option matrix_option() {
  return word_option("matrix", {"auto", "sampled", "exact"}, "A; auto is exact below 5 draws for each feature");
}

bool uses_exact_matrix(Options& options, Index rows, Index features) {
  const bool sampled = rows >= kRowsPerFeature * features && features <= limits::kDenseFeatures;
  options.settle("matrix", sampled ? "sampled" : "exact");
  return options.is("matrix", "exact");
}

void require_rows_fit(const Options& options, Index rows, Index features) {
  require(rows * features <= limits::kArrayElements,
          "{}: {} rows of {} features are past the limit of {} values. Add :matrix=exact, which keeps only sums.",
          options.name(), rows, features, limits::kArrayElements);
}

Option Reference::option() {
  return text_option("reference", "auto",
                     "a method (as hsic+samples=200) or a file; auto is gradient_input, or occlusion");
}

Reference::Reference(const Probe& probe, const Options& options) : text_(options.text("reference")) {
  if (text_ == "auto") text_ = probe.has_gradients() ? "gradient_input" : "occlusion";
  if (probe.options().explainers.contains(text_)) return;
  std::string method = text_;
  std::ranges::replace(method, '+', ':');
  is_file_ = find_entry(methods(), method) == nullptr && !extension_of(text_).empty();
  if (is_file_) return;
  text_ = method;
  check_method(text_, probe.model(), probe.options());
}

void Reference::record(Probe& probe, Options& options) const {
  if (options.is("reference", "auto") && !probe.has_gradients()) {
    probe.notice("The model gives no gradients, so the reference explainer is occlusion and not gradient_input.");
  }
  options.settle("reference", text_);
}

Vector Reference::attribution(Probe& probe) const {
  if (!is_file_) return explain(probe, text_).values;
  const Array map = read_array(text_);
  return concerning(text_, [&] { return pool(probe, map); });
}

}  // namespace incompat::detail
