// Grad-CAM (Selvaraju et al., 2017) and Grad-CAM++ (Chattopadhay et al., 2018).
#include "methods/built_in.hpp"

namespace incompat::detail {
namespace {

constexpr Abilities kGradcamNeeds{.layers = true, .image = true};
constexpr int kGradcamRevision = 2;

using ChannelWeights = Vector (*)(const LayerGradient&, const Options&);

Vector mean_gradient(const LayerGradient& layer, const Options& /*options*/) { return layer.gradient.rowwise().mean(); }

Vector plus_plus_weights(const LayerGradient& layer, const Options& options) {
  const double scale = options.is("reduce", "mean") ? 1 / static_cast<double>(layer.values.cols()) : 1;
  Vector weights(layer.values.rows());
  for (Index k = 0; k < weights.size(); ++k) {
    // alpha = g^2 / (2 g^2 + g^3 sum(A)), with g^2 cancelled. Only positive gradients count.
    const Eigen::ArrayXd g = layer.gradient.row(k);
    const Eigen::ArrayXd denominator = 2 + g * (scale * layer.values.row(k).sum());
    weights[k] = scale * (g > 0 && denominator != 0).select(g / denominator, 0.0).sum();
  }
  return weights;
}

Attribution class_map(Probe& probe, const Options& options, ChannelWeights weights) {
  const Geometry geometry(probe.input());
  const LayerGradient layer = layer_gradient_of(probe, options.is("layer", "auto") ? "" : options.text("layer"));
  if (layer.is_stem) {
    probe.notice(
        fmt::format("Grad-CAM found no map later than {}, the model's first convolution. Name a late block with "
                    ":layer=NAME, or use another method.",
                    layer.layer),
        Severity::kWarning);
  }
  if (layer.gradient.isZero(0)) {
    probe.notice(fmt::format("No gradient reaches the patches of layer {}, so Grad-CAM's map is 0. In a transformer, "
                             "name a layer before the last attention.",
                             layer.layer),
                 Severity::kWarning);
  }
  Rows map = (weights(layer, options).transpose() * layer.values).reshaped<Eigen::RowMajor>(layer.height, layer.width);
  if (options.is("relu", "yes")) map = map.cwiseMax(0);
  const std::string filter = options.is("upsample", "none") ? "bilinear" : options.text("upsample");
  Attribution result = averaged_pixels(probe, upsampling(layer.height, geometry.height, filter) * map *
                                                  upsampling(layer.width, geometry.width, filter).transpose());
  if (options.is("upsample", "none")) result.raw = Array::of_matrix(map);
  result.settings["layer"] = layer.layer;
  return result;
}

std::vector<Option> layer_options() {
  return {
      text_option("layer", "auto", "a module's name; auto is the last feature map, or what enters the last attention"),
      word_option("relu", {"yes", "no"}, "whether negative values are cut off"),
      word_option("upsample", {"bilinear", "bicubic", "nearest", "none"},
                  "none keeps the raw map at the layer's size")};
}

double work_of_gradcam(const Probe& /*probe*/, const Options& /*options*/) { return kGradientWork; }

}  // namespace

Method gradcam_method() {
  return {.about = {"gradcam", "a spatial layer's channels, weighted by their mean gradients", layer_options(),
                    kGradcamNeeds, kGradcamRevision},
          .by_default = true,
          .work = work_of_gradcam,
          .run = [](Probe& probe, Options& options) { return class_map(probe, options, mean_gradient); }};
}

Method gradcam_pp_method() {
  std::vector<Option> table = layer_options();
  table.push_back(word_option("reduce", {"sum", "mean"}, "how both sums over positions are taken"));
  return {.about = {"gradcam_pp", "Grad-CAM++", table, kGradcamNeeds, kGradcamRevision},
          .work = work_of_gradcam,
          .run = [](Probe& probe, Options& options) { return class_map(probe, options, plus_plus_weights); }};
}

}  // namespace incompat::detail
