#include "games/road.hpp"

#include "games/imputation.hpp"
#include "inputs/geometry.hpp"
#include "sampling/random.hpp"
#include "support/fork.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

class RoadGame final : public TensorGame {
 public:
  RoadGame(std::shared_ptr<TensorGame> on_zero, std::shared_ptr<const Imputation> imputation, double noise,
           std::uint64_t stream)
      : on_zero_(std::move(on_zero)), imputation_(std::move(imputation)), noise_(noise), stream_(stream) {}

  const ModelInfo& model() const override { return on_zero_->model(); }
  Model& runner() const override { return on_zero_->runner(); }
  const Input& input() const override { return on_zero_->input(); }
  const Features& partition() const override { return on_zero_->partition(); }
  const Rows& background() const override { return on_zero_->background(); }
  const Vector& baseline() const override { return on_zero_->baseline(); }
  const Vector& distances() const override { return on_zero_->distances(); }
  Vector live_entries() const override { return Vector::Ones(input().values.size()); }
  bool has_missing_values() const override { return false; }
  Index features() const override { return on_zero_->features(); }
  bool can_blend() const override { return true; }
  std::vector<std::string> feature_names() const override { return on_zero_->feature_names(); }
  std::string identity() const override { return on_zero_->identity(); }

  Outputs play(const BitRows& kept) override {
    return runner().forward(input().shape, filled(partition(), kept, 0, kept.rows()));
  }

  void play_on(const Features& features, const BitRows& kept, Index batch, const OutputSink& sink) override {
    for (Index first = 0; first < kept.rows(); first += batch) {
      sink(runner().forward(input().shape, filled(features, kept, first, std::min(batch, kept.rows() - first))));
    }
  }

  void blend_batches(const Rows& kept, Index batch, const OutputSink& sink) override {
    on_zero_->blend_batches(kept, batch, sink);
  }

  void blend_on(const Features& features, const Rows& kept, Index batch, const OutputSink& sink) override {
    on_zero_->blend_on(features, kept, batch, sink);
  }

  std::shared_ptr<TensorGame> moved_to(Vector values) const override {
    return around(on_zero_->moved_to(std::move(values)));
  }
  std::shared_ptr<TensorGame> regrouped(Features features) const override {
    return around(on_zero_->regrouped(std::move(features)));
  }
  std::shared_ptr<TensorGame> on_model(Model& model) const override { return around(on_zero_->on_model(model)); }

 private:
  [[nodiscard]] std::shared_ptr<TensorGame> around(std::shared_ptr<TensorGame> other) const {
    return std::make_shared<RoadGame>(std::move(other), imputation_, noise_, stream_);
  }

  [[nodiscard]] Rows filled(const Features& features, const BitRows& kept, Index first, Index count) const {
    const Geometry geometry(input());
    const Rows whole = geometry.planes(input().values);
    Rows inputs(count, geometry.entries());
    const BlasScope safe_after_fork;
#pragma omp parallel for schedule(dynamic) if (count > 1)
    for (Index i = 0; i < count; ++i) {
      // A pixel is removed in all of its channels if any of them is removed.
      std::vector<bool> is_removed(geometry.pixels());
      for (Index channel = 0; channel < geometry.channels; ++channel) {
        for (Index pixel = 0; pixel < geometry.pixels(); ++pixel) {
          if (!kept(first + i, features.owner()[geometry.entry_of(channel, pixel)])) is_removed[pixel] = true;
        }
      }
      Rows planes = whole;
      imputation_->fill(is_removed, planes);
      if (noise_ > 0) add_noise(is_removed, planes);
      if (geometry.channels_last) {
        inputs.row(i) = planes.reshaped<Eigen::ColMajor>();
      } else {
        inputs.row(i) = planes.reshaped<Eigen::RowMajor>();
      }
    }
    return inputs;
  }

  void add_noise(const std::vector<bool>& is_removed, Rows& planes) const {
    std::vector<std::int32_t> removed;
    for (std::int32_t pixel = 0; pixel < planes.cols(); ++pixel) {
      if (is_removed[pixel]) removed.push_back(pixel);
    }
    const Index count = std::ssize(removed);
    Random random(hash_bytes(bytes_of(removed.data(), removed.size()), stream_), 0);
    planes(Eigen::placeholders::all, removed) +=
        noise_ * random.normals(planes.rows() * count).reshaped(planes.rows(), count);
  }

  std::shared_ptr<TensorGame> on_zero_;
  std::shared_ptr<const Imputation> imputation_;
  double noise_;
  std::uint64_t stream_;
};

}  // namespace

bool can_be_imputed(const Input& input) {
  const Geometry geometry(input);
  return !geometry.is_volume && geometry.height > 1 && geometry.width > 1 && input.discrete.empty() &&
         !input.values.hasNaN();
}

std::shared_ptr<TensorGame> road_game(std::shared_ptr<TensorGame> on_zero, double noise, std::uint64_t seed) {
  require(can_be_imputed(on_zero->input()),
          "ROAD fills in the pixels of an image, and this input of shape {} is not one. Use another [[baseline]].",
          shape_text(on_zero->input().shape));
  const Geometry geometry(on_zero->input());
  const std::uint64_t stream = hash_bytes("road", hash_bytes(on_zero->identity(), seed));
  return std::make_shared<RoadGame>(std::move(on_zero), std::make_shared<Imputation>(geometry.height, geometry.width),
                                    noise, stream);
}

}  // namespace incompat::detail
