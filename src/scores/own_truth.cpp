#include "scores/own_truth.hpp"

#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

/// Two maps of unit norm are the same if they are this close, which allows for another library's float32.
constexpr double kSameMap = 1e-5;

/// Returns whether the map is a positive multiple of the truth, or of its absolute values. A truth with only one value
/// that is not 0 is matched by any sound method, so it identifies none.
bool is_copy_of(const Vector& truth, const Vector& map) {
  if ((truth.array() != 0).count() < 2) return false;
  const Vector wanted = truth.stableNormalized();
  const Vector found = map.stableNormalized();
  return (found - wanted).norm() <= kSameMap || (found - wanted.cwiseAbs()).norm() <= kSameMap;
}

/// Only its values tell what a user's map or method is. Two built-in methods that merely agree, as most do on a linear
/// model, have each earned their result.
bool is_from_user(const Scored& scored) { return scored.method == nullptr || !scored.method->entry->about.built_in; }

/// Saliency is the size of the gradient, which is all that most scores of agreement read.
bool is_gradient_or_its_size(const MethodChoice& method) {
  const About& about = method.entry->about;
  return about.built_in && (about.name == "gradient" || about.name == "saliency");
}

bool is_reference(Probe& probe, const Reference& reference, const Scored& scored) {
  if (!reference.method) return false;
  if (scored.method != nullptr) {
    const MethodChoice& method = *scored.method;
    if (is_gradient_or_its_size(method) && is_gradient_or_its_size(*reference.method)) return true;
    const bool is_same_method = method.entry->about.name == reference.method->entry->about.name;
    if (is_same_method && method.options.settings() == reference.method->options.settings()) return true;
    if (!is_same_method && !is_from_user(scored)) return false;
  }
  return is_copy_of(reference.attribution(probe), *scored.attribution);
}

bool is_any_reference(Probe& probe, const Options& options, const Scored& scored) {
  return std::ranges::any_of(options.table(), [&](const Option& option) {
    return option.type == Option::Type::kReference && !options.is(option.name, "off") &&
           is_reference(probe, Reference::in(probe, options, option.name), scored);
  });
}

bool occludes_each_feature(const Probe& probe, const MethodChoice& method) {
  return method.entry->about.name == "occlusion" && method.options.is("patch", "off") &&
         Cells(probe, method.options).count() == probe.features().count();
}

}  // namespace

bool is_own_truth(Probe& probe, const MetricChoice& metric, const Scored& scored) {
  return is_any_reference(probe, metric.options, scored);
}

bool is_own_truth(Probe& probe, const ScoreChoice& score, const Scored& scored) {
  if (!compares_with_occlusion(probe, score)) return is_any_reference(probe, score.options, scored);
  if (!is_from_user(scored)) return occludes_each_feature(probe, *scored.method);
  Options options = score.options;
  const std::optional<Vector> truth = score.entry->optimum(probe, options);
  return truth && is_copy_of(*truth, *scored.attribution);
}

}  // namespace incompat::detail
