/// The methods, metrics and scores that can be named in a text. Your own are added beside the built-in ones, and can do
/// all that those can. A registry is a value, and a report takes one in its options.
///
///     ReportOptions options;
///     options.registry.add(Metric{
///         .about = {.name = "ridge", .options = {number_option("weight", 1.0, "of the squares", 0, 1e9)}},
///         .run = [](Probe& probe, Options& given) -> SampledForm {
///           const Index d = probe.features().count();
///           return structured_form({.diagonal = Vector::Constant(d, given.number("weight"))}, Vector::Zero(d), 0);
///         }});
///     options.metrics = {"deletion_infidelity", "ridge:weight=0.1"};
#pragma once

#include "incompat/metrics/metrics.hpp"

namespace incompat {

class Registry {
 public:
  /// Starts with the built-in entries.
  Registry();

  /// A new entry hides any earlier one of the same name and kind.
  Registry& add(Method method);
  Registry& add(Metric metric);
  Registry& add(ScoreKind score);

  /// These parse "name:option=value:option=value", and throw InvalidInput for an unknown name, option or value. A
  /// metric may also be the path of a form, ending in .npz or .json.
  [[nodiscard]] MethodChoice method(const std::string& text) const;
  [[nodiscard]] MetricChoice metric(const std::string& text) const;
  [[nodiscard]] ScoreChoice score(const std::string& text) const;

  /// Returns true if the text names a score and false if it names a metric. Throws InvalidInput otherwise.
  [[nodiscard]] bool is_score(const std::string& text) const;

  [[nodiscard]] const std::vector<std::shared_ptr<const Method>>& methods() const { return methods_; }
  [[nodiscard]] const std::vector<std::shared_ptr<const Metric>>& metrics() const { return metrics_; }
  [[nodiscard]] const std::vector<std::shared_ptr<const ScoreKind>>& scores() const { return scores_; }

  /// For the library's own use: looks up what the options of type kReference name.
  void resolve_references(Options& options) const;

 private:
  std::vector<std::shared_ptr<const Method>> methods_;
  std::vector<std::shared_ptr<const Metric>> metrics_;
  std::vector<std::shared_ptr<const ScoreKind>> scores_;
};

}  // namespace incompat
