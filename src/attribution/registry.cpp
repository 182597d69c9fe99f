#include "attribution/method.hpp"
#include "model/maps.hpp"
#include "support/text.hpp"

namespace incompat {
namespace detail {

Method gradient_method();
Method saliency_method();
Method gradient_input_method();
Method integrated_gradients_method();
Method smoothgrad_method();
Method vargrad_method();
Method gradcam_method();
Method gradcam_pp_method();
Method occlusion_method();
Method rise_method();
Method lime_method();
Method kernel_shap_method();
Method sobol_method();
Method hsic_method();
Method random_method();
Method input_magnitude_method();

const std::vector<Method>& methods() {
  static const std::vector<Method> all{
      gradient_method(),   saliency_method(), gradient_input_method(), integrated_gradients_method(),
      smoothgrad_method(), vargrad_method(),  gradcam_method(),        gradcam_pp_method(),
      occlusion_method(),  rise_method(),     lime_method(),           kernel_shap_method(),
      sobol_method(),      hsic_method(),     random_method(),         input_magnitude_method(),
  };
  return all;
}

namespace {

bool meets(Needs needs, const ModelInfo& model, const ProbeOptions& options) {
  const bool detects = model.output == OutputKind::kDetections || options.output == "detection" || !options.box.empty();
  if (needs == Needs::kOutputs) return true;
  return model.has_gradients && !detects && (needs == Needs::kGradients || model.has_layers);
}

}  // namespace

void check_method(const std::string& method, const ModelInfo& model, const ProbeOptions& options) {
  if (options.explainers.contains(method)) return;
  const Method& entry = entry_for(methods(), method, "method");
  const Options parsed(method, entry.about.options);
  if (meets(entry.needs, model, options)) return;
  std::vector<Method> usable = methods();
  std::erase_if(usable, [&](const Method& other) { return !meets(other.needs, model, options); });
  refuse("{} needs {}, which this model does not give. These methods work: {}.", parsed.name(),
         entry.needs == Needs::kLayers ? "gradients at a spatial layer" : "gradients", names_of(usable));
}

bool supports(const Probe& probe, const std::string& method) {
  const Needs needs = entry_for(methods(), method, "method").needs;
  return meets(needs, probe.model(), probe.options()) && (needs != Needs::kLayers || Geometry(probe.input()).is_image);
}

double work_of_method(const Probe& probe, const std::string& method) {
  if (probe.options().explainers.contains(method)) return 1;
  const Method& entry = entry_for(methods(), method, "method");
  return entry.work(probe, Options(method, entry.about.options));
}

}  // namespace detail

using detail::require;

Attribution explain(Probe& probe, const std::string& method) {
  detail::check_method(method, probe.model(), probe.options());
  if (const auto own = probe.options().explainers.find(method); own != probe.options().explainers.end()) {
    Array map = own->second(probe.input(), probe.target().index);
    return {detail::concerning(method, [&] { return pool(probe, map); }), std::move(map), {{"pool", "sum"}}};
  }
  const detail::Method& entry = detail::entry_for(detail::methods(), method, "method");
  detail::Options options(method, entry.about.options);
  Attribution result = entry.run(probe, options);
  require(result.values.allFinite(), "{} overflowed on this input. Scale the input or the model's output.", method);
  result.settings.insert(options.values().begin(), options.values().end());
  return result;
}

Vector pool(const Probe& probe, const Array& map, const std::string& how) {
  using detail::squeezed;
  require(how == "sum" || how == "mean" || how == "abs", "'{}' is not a way to pool. Use sum, mean or abs.", how);
  require(map.values.allFinite(), "the attribution holds NaN or infinity. Replace those values.");
  const Features& features = probe.features();
  const bool is_list = squeezed(map.shape).size() <= 1 && map.values.size() == features.count();
  const bool has_their_shape =
      features.kind() != Features::Kind::kEntries && squeezed(map.shape) == squeezed(features.shape());
  if (is_list || has_their_shape) return how == "abs" ? map.values.cwiseAbs() : map.values;
  const auto entries = detail::as_entry_map(probe.input(), map);
  if (!entries) {
    detail::refuse(
        "the attribution has shape {}. It needs a value for each of the {} features, for each pixel, or for each entry "
        "of the input, {}. Check --features.",
        detail::shape_text(map.shape), features.count(), detail::shape_text(probe.input().shape));
  }
  if (how == "mean") return features.mean(entries->values);
  const double shared_by = entries->from_pixels ? static_cast<double>(detail::Geometry(probe.input()).channels) : 1;
  return features.sum(how == "abs" ? entries->values.cwiseAbs() : entries->values) / shared_by;
}

}  // namespace incompat
