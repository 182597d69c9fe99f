#include "games/road.hpp"

#include <exception>

#include "games/imputation.hpp"
#include "inputs/geometry.hpp"
#include "sampling/random.hpp"
#include "support/fork.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// Returns the feature of each pixel for each channel. Channels usually agree, and repeats are left out.
std::vector<std::vector<std::int32_t>> owners_by_channel(const Geometry& geometry, const Features& features) {
  std::vector<std::vector<std::int32_t>> all;
  std::vector<std::int32_t> owners(geometry.pixels());
  for (Index channel = 0; channel < geometry.channels; ++channel) {
    for (Index pixel = 0; pixel < geometry.pixels(); ++pixel) {
      owners[pixel] = features.owner()[geometry.entry_of(channel, pixel)];
    }
    if (all.empty() || owners != all.back()) all.push_back(owners);
  }
  return all;
}

/// A pixel is removed in all of its channels if any of them is removed.
std::vector<std::int32_t> removed_pixels(const std::vector<std::vector<std::int32_t>>& owners, const BitRows& kept,
                                         Index row) {
  const std::span<const std::uint64_t> words = kept.words(row);
  std::vector<std::int32_t> removed(owners[0].size());
  std::size_t count = 0;
  for (std::int32_t pixel = 0; pixel < std::ssize(removed); ++pixel) {
    std::uint64_t is_kept = 1;
    for (const std::vector<std::int32_t>& of_channel : owners) {
      const auto feature = static_cast<std::size_t>(of_channel[pixel]);
      is_kept &= words[feature / 64] >> (feature % 64);
    }
    removed[count] = pixel;
    count += 1 - is_kept;
  }
  removed.resize(count);
  return removed;
}

/// An exception, such as a lack of memory, would end the process if it left an OpenMP loop, so it is thrown afterwards.
void for_each_in_parallel(Index count, const std::function<void(Index)>& work) {
  std::vector<std::exception_ptr> errors(count);
#pragma omp parallel for schedule(dynamic) if (count > 1 && !blas_locks_are_stale())
  for (Index i = 0; i < count; ++i) {
    try {
      work(i);
    } catch (...) {
      errors[i] = std::current_exception();
    }
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

/// Its parts are those of a game with a zero baseline, which is what blends take.
class RoadGame final : public TensorGame {
 public:
  RoadGame(Parts parts, std::shared_ptr<const Imputation> imputation, double noise, std::uint64_t stream)
      : TensorGame(std::move(parts)), imputation_(std::move(imputation)), noise_(noise), stream_(stream) {}

  const Vector& live_entries() const override { return ones_; }
  bool removes_to_background() const override { return false; }

  Outputs play(const BitRows& kept) override {
    Outputs all;
    play_on(partition(), kept, kept.rows(), [&](const Outputs& outputs) { all = outputs; });
    return all;
  }

  void play_on(const Features& features, const BitRows& kept, Index batch, const OutputSink& sink) override {
    const Geometry geometry(input());
    const Rows planes = geometry.planes(input().values);
    const std::vector<std::vector<std::int32_t>> owners = owners_by_channel(geometry, features);
    Rows inputs;
    for (Index first = 0; first < kept.rows(); first += batch) {
      inputs.resize(std::min(batch, kept.rows() - first), geometry.entries());
      for_each_in_parallel(inputs.rows(), [&](Index i) {
        write_filled(geometry, planes, removed_pixels(owners, kept, first + i), inputs.row(i));
      });
      sink(runner().forward(input().shape, inputs));
    }
  }

  std::shared_ptr<TensorGame> rebuilt(Parts parts) const override {
    return std::make_shared<RoadGame>(std::move(parts), imputation_, noise_, stream_);
  }

 private:
  void write_filled(const Geometry& geometry, const Rows& planes, const std::vector<std::int32_t>& removed,
                    Eigen::Ref<Eigen::RowVectorXd> entries) const {
    Matrix filled = imputation_->fill(planes, removed);
    if (noise_ > 0) {
      Random random(hash_bytes(bytes_of(removed.data(), removed.size()), stream_), 0);
      Eigen::Map<Vector>(filled.data(), filled.size()) += noise_ * random.normals(filled.size());
    }
    entries = input().values;
    for (Index channel = 0; channel < filled.rows(); ++channel) {
      for (Index i = 0; i < filled.cols(); ++i) entries[geometry.entry_of(channel, removed[i])] = filled(channel, i);
    }
  }

  Vector ones_ = Vector::Ones(input().values.size());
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

std::shared_ptr<TensorGame> road_game(const TensorGame& on_zero, double noise, std::uint64_t seed) {
  require(can_be_imputed(on_zero.input()),
          "ROAD fills in the pixels of an image, and this input of shape {} is not one. Use another [[baseline]].",
          shape_text(on_zero.input().shape));
  const Geometry geometry(on_zero.input());
  const std::uint64_t stream = hash_bytes("road", hash_bytes(on_zero.identity(), seed));
  auto imputation = std::make_shared<Imputation>(geometry.height, geometry.width, geometry.channels);
  return std::make_shared<RoadGame>(on_zero.parts(), std::move(imputation), noise, stream);
}

}  // namespace incompat::detail
