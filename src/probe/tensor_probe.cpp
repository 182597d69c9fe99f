#include "incompat/probe/tensor_probe.hpp"

#include <future>

#include "model/batches.hpp"
#include "probe/checks.hpp"
#include "probe/state.hpp"
#include "support/memory.hpp"
#include "support/require.hpp"

namespace incompat {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

namespace {

/// Makes a series of inputs, a batch at a time.
class InputBatches {
 public:
  /// A model on a device leaves the host idle, so the next batch is then made on another thread while the model runs.
  InputBatches(const Probe& probe, Index total, const InputFill& fill)
      : total_(total),
        entries_(probe.input().values.size()),
        fill_(&fill),
        works_ahead_(probe.model().device != "cpu") {}

  /// Returns run(batch) for these inputs. No input is being made once it returns.
  template <class Run>
  auto with(Index first, Index count, const Run& run) {
    if (first == next_first_ && count == next_.rows()) {
      current_.swap(next_);
    } else {
      make(first, count, current_);
    }
    next_first_ = -1;
    const Index after = first + count;
    if (!works_ahead_ || after == total_) return run(current_);

    auto making = std::async(std::launch::async, [&] { make(after, std::min(count, total_ - after), next_); });
    auto result = run(current_);
    making.get();
    next_first_ = after;
    return result;
  }

  /// The number of inputs in the latest batch.
  [[nodiscard]] Index size() const { return current_.rows(); }

 private:
  void make(Index first, Index count, Rows& batch) const {
    batch.resize(count, entries_);
    prefer_huge_pages(batch.data(), batch.size());
    for (Index i = 0; i < count; ++i) (*fill_)(first + i, batch.row(i));
  }

  Index total_;
  Index entries_;
  const InputFill* fill_;
  bool works_ahead_;
  Rows current_;
  Rows next_;
  Index next_first_ = -1;
};

/// A backward pass keeps every activation, and each input has a gradient too. So a GPU takes fewer at once, and a CPU
/// as many as stay in its cache.
Index gradient_batch_for(const ModelInfo& model, Index forward_batch, Index entries) {
  constexpr Index kEntriesInCache = 650'000;
  return std::clamp<Index>(model.device == "cpu" ? kEntriesInCache / entries : forward_batch / 4, 1, forward_batch);
}

}  // namespace

Index& detail::settled_gradient_batch(const Probe& probe) {
  const Index usual = probe.options().batch
                          ? probe.batch()
                          : gradient_batch_for(probe.model(), probe.batch(), probe.input().values.size());
  Index& batch = probe.state().family->gradient_batch;
  return batch = std::min(batch, usual);
}

void detail::require_shape_of_input(const Rows& gradients, Index inputs, const Probe& probe) {
  require(gradients.rows() == inputs && gradients.cols() == probe.input().values.size(),
          "the model's gradient does not have the shape of its input.");
}

const Vector& baseline_of(const Probe& probe) { return probe.state().required_tensor().baseline(); }

const Rows& background_of(const Probe& probe) { return probe.state().required_tensor().background(); }

Vector values_at(Probe& probe, Index count, const InputFill& fill, Reading reading) {
  ProbeFamily& family = *probe.state().family;
  family.admit(reading);
  const TensorGame& game = probe.state().required_tensor();
  if (count > 1) check_batching(probe);
  Vector result(count);
  InputBatches inputs(probe, count, fill);
  const auto run = [&](Index first, Index rows) {
    return inputs.with(first, rows,
                       [&](const Rows& batch) { return game.runner().forward(probe.input().shape, batch); });
  };
  in_batches(count, family.batch, run, [&](Index first, const Outputs& outputs) {
    require_rows(outputs.values.rows(), inputs.size());
    family.count_passes(inputs.size(), false);
    for (Index i = 0; i < inputs.size(); ++i) {
      result[first + i] = family.read(outputs, i).at(family.readout->position_of(reading));
    }
  });
  family.watch(result, reading);
  return result;
}

void gradients_at(Probe& probe, Index count, const InputFill& fill,
                  const std::function<void(Index, const Vector&)>& take) {
  ProbeFamily& family = *probe.state().family;
  require(probe.abilities().gradients,
          "the model gives no gradients. Use a black-box method, such as occlusion or hsic.");
  if (count > 1) check_batching(probe);
  InputBatches inputs(probe, count, fill);
  const auto gradients_of = [&](const Rows& batch) {
    return probe.state().required_tensor().runner().gradient(probe.input().shape, batch, [&](const Rows& outputs) {
      require_rows(outputs.rows(), batch.rows());
      return family.readout->weights(outputs);
    });
  };
  const auto run = [&](Index first, Index rows) { return inputs.with(first, rows, gradients_of); };
  Vector gradient;
  in_batches(count, settled_gradient_batch(probe), run, [&](Index first, const Rows& gradients) {
    require_shape_of_input(gradients, inputs.size(), probe);
    for (Index i = 0; i < inputs.size(); ++i) {
      gradient = gradients.row(i);
      // Any NaN or infinity makes this sum NaN, which is far quicker than a test of each.
      require((gradient * 0).sum() == 0,
              "the model's gradient holds NaN or infinity. Check it, or use black-box methods.");
      take(first + i, gradient);
    }
    family.count_passes(inputs.size(), true);
  });
}

const Vector& gradient_of(Probe& probe) {
  if (probe.state().gradient.size() == 0) {
    gradients_at(
        probe, 1, [&](Index, auto row) { row = probe.input().values; },
        [&](Index, const Vector& found) { probe.state().gradient = found; });
  }
  return probe.state().gradient;
}

LayerGradient layer_gradient_of(Probe& probe, const std::string& layer) {
  ProbeFamily& family = *probe.state().family;
  LayerGradient result = probe.state().required_tensor().runner().layer_gradient(
      probe.input().shape, probe.input().values.transpose(),
      [&](const Rows& outputs) { return family.readout->weights(outputs); }, layer);
  require(result.values.allFinite() && result.gradient.allFinite(), "layer {} holds NaN or infinity.", result.layer);
  family.count_passes(1, true);
  return result;
}

}  // namespace incompat
