#include "accel/accelerate.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "io/npy.hpp"
#include "model/model_at_input.hpp"
#include "support/hash.hpp"
#include "support/ranks.hpp"
#include "support/require.hpp"

namespace incompat::detail::accel {
namespace {

/// A check costs about as much as a rewrite saves on this many passes at one input.
constexpr Index kForwardPassesToRepay = 16;
constexpr Index kGradientsToRepay = 6;

/// A randomisation test copies the model for each layer, and a rewritten copy cannot share weights with the others.
constexpr Index kMaxWeightsOfRewrittenCopy = 1'000'000;

/// Outputs may differ by this share of the largest. Reordering a deep float32 network's sums changes them by about
/// 1e-6.
constexpr double kOutputTolerance = 1e-4;

/// Gradients may differ by this share of their norm. Reordered sums move a few ReLUs across 0, and each causes a jump.
constexpr double kGradientTolerance = 1e-2;

/// Floats of 16 bits, and TF32, keep three digits where float32 keeps seven.
constexpr double kHalfOutputTolerance = 5e-2;
constexpr double kHalfGradientTolerance = 0.2;

/// Below this, float32 keeps too few digits of a probability.
constexpr double kMinProbability = 1e-30;

bool have_one_shape(const Rows& found, const Rows& expected) {
  return found.rows() == expected.rows() && found.cols() == expected.cols();
}

bool has_low_precision(const ModelInfo& model) { return model.rounding || model.precision != "fp32"; }

bool are_close(const Rows& found, const Rows& expected, double tolerance, double min_scale) {
  const double scale = std::max(min_scale, expected.cwiseAbs().maxCoeff());
  return ((found - expected).array().abs() <= tolerance * scale).all();
}

/// A rewrite is compared with the original on this trial: the input, its baseline and two masked copies, run at most
/// `batch` at once.
Rows trial_outputs(const ModelAtInput& model, const ExplainedInput& explained, Index batch) {
  const Index features = std::ranges::max(explained.owner) + 1;
  // The masks keep about a tenth, nothing, everything, and about half. The first two are alike and always share a
  // batch, so the baseline reuses pixels of the image before it, and the trial tests that reuse too.
  BitRows kept(4, features);
  kept.flip(2);
  for (Index feature = 0; feature < features; ++feature) {
    const std::uint64_t draw = combine(1, feature) % 10;
    if (draw == 9 || feature == features / 2) kept.set(0, feature);
    if (draw < 5) kept.set(3, feature);
  }
  Rows all;
  model.forward_masked({&explained.shape, &explained.input, &explained.baseline, &explained.owner, batch}, kept,
                       [&](const Outputs& outputs) {
                         // A detector's boxes may differ in number.
                         const Index rows = outputs.values.rows();
                         const Index columns = outputs.values.cols();
                         all.conservativeResizeLike(Rows::Zero(all.rows() + rows, std::max(all.cols(), columns)));
                         all.bottomLeftCorner(rows, columns) = outputs.values;
                       });
  return all;
}

/// Whether a trial at `tried_batch`, which is 0 if there was none, is enough for work at `batch`. Only batches reuse
/// pixels, so a trial on single inputs does not cover them.
bool trial_covers(Index tried_batch, Index batch) { return tried_batch >= std::min<Index>(batch, 2); }

/// Returns the gradient of a fixed weighted sum of all outputs, at the input.
Rows trial_gradient(const ModelAtInput& model, const ExplainedInput& explained) {
  return model.gradient(explained.shape, explained.input.transpose(), [](const Rows& outputs) -> Rows {
    return Rows::NullaryExpr(outputs.rows(), outputs.cols(), [](Index /*row*/, Index k) { return std::cos(k * k); });
  });
}

bool outputs_agree(const Rows& found, const Rows& expected, const ModelInfo& model) {
  const double tolerance = has_low_precision(model) ? kHalfOutputTolerance : kOutputTolerance;
  if (!have_one_shape(found, expected) || !are_close(found, expected, tolerance, 0)) return false;
  // Log-probabilities are explained too, and a saturated model shows a difference only in those.
  const bool are_probabilities = expected.minCoeff() >= 0 && expected.rowwise().sum().isOnes(kOutputTolerance);
  const auto logarithms = [](const Rows& values) -> Rows { return values.array().max(kMinProbability).log(); };
  return !are_probabilities || are_close(logarithms(found), logarithms(expected), tolerance, 1);
}

bool gradients_agree(const Rows& found, const Rows& expected, const ModelInfo& model) {
  const double tolerance = has_low_precision(model) ? kHalfGradientTolerance : kGradientTolerance;
  return have_one_shape(found, expected) && (found - expected).norm() <= tolerance * expected.norm();
}

enum class Use : std::uint8_t { kForward, kGradient };

struct Rewrite {
  bool is_made = false;
  std::shared_ptr<Model> model;  ///< null if the model offers none, or once the input has dropped it
  bool is_split = false;
  bool gives_gradients = true;

  [[nodiscard]] bool serves(Use use) const { return model != nullptr && (use == Use::kForward || gives_gradients); }
};

/// Which form of the model runs one input's forward passes, or its gradients.
struct Choice {
  Index passes = 0;
  Index checked_batch = 0;     ///< the batch size at which the choice was made; 0 until then
  Rewrite* rewrite = nullptr;  ///< null for the original
};

/// An input that drops a rewrite drops it for itself alone, so that no result depends on the inputs before it.
struct InputState {
  std::array<Rewrite, 2> rewrites;  ///< the split model, which is faster, and the rearranged one
  Choice forward;
  Choice gradient;
  std::optional<Rows> expected;                     ///< the original's outputs in the trial
  std::map<const Rewrite*, Index> agreed_at_batch;  ///< the batch size at which each rewrite gave those outputs
};

BitRows rows_from(const BitRows& kept, Index first) { return kept.select(indices_between(first, kept.rows())); }

Rows rows_from(const Rows& kept, Index first) { return kept.bottomRows(kept.rows() - first); }

using Explained = std::shared_ptr<const ExplainedInput>;

void drop(Rewrite& rewrite, Use use, const ExplainedInput& explained) {
  if (rewrite.model == nullptr) return;
  explained.notices.push_back(
      {Severity::kNote,
       fmt::format("The model did not give the same {} {}, so that quicker way of running it is not used.",
                   use == Use::kForward ? "outputs" : "gradients",
                   rewrite.is_split ? "in incompat's own convolutions" : "when rearranged")});
  rewrite.gives_gradients = false;
  if (use == Use::kForward) rewrite.model = nullptr;
}

bool keep_if(Rewrite& rewrite, Use use, const ExplainedInput& explained, const std::function<bool()>& agrees) {
  try {
    if (agrees()) return true;
  } catch (const InvalidInput&) {
    // Many models call `view`, which fails on channels last. That is too common to deserve a notice.
    if (!rewrite.is_split) rewrite.model = nullptr;
  }
  drop(rewrite, use, explained);
  return false;
}

/// Several workers may call this at once, each on an input of its own, once the first pass has been made.
class AcceleratedModel final : public Model {
 public:
  AcceleratedModel(std::shared_ptr<Rewritable> original, bool may_rewrite, bool has_run)
      : Model(original->info()), original_(std::move(original)), may_rewrite_(may_rewrite), has_run_(has_run) {}

  Rewritable& original() { return *original_; }

  bool is_thread_safe() const override { return true; }

  void set_explained_input(const Explained& input) override {
    const std::scoped_lock lock(mutex_);
    std::erase_if(states_, [](const auto& entry) { return entry.first.expired(); });
    std::erase_if(explained_, [](const auto& entry) { return entry.second.expired(); });
    explained_[working_thread()] = input;
  }

  Outputs forward(const Shape& shape, const Rows& inputs) override {
    return run(Use::kForward, shape, inputs.rows(), inputs.rows(),
               [&](const ModelAtInput& model) { return model.forward(shape, inputs); });
  }

  Rows gradient(const Shape& shape, const Rows& inputs, const OutputWeights& weights) override {
    return run(Use::kGradient, shape, inputs.rows(), inputs.rows(),
               [&](const ModelAtInput& model) { return model.gradient(shape, inputs, weights); });
  }

  void forward_masked(const MaskedInput& masked, const BitRows& kept, const OutputSink& sink) override {
    run_masks(&ModelAtInput::forward_masked, masked, kept, sink);
  }

  void forward_blended(const MaskedInput& masked, const Rows& kept, const OutputSink& sink) override {
    run_masks(&ModelAtInput::forward_blended, masked, kept, sink);
  }

  LayerGradient layer_gradient(const Shape& shape, const Rows& input, const OutputWeights& weights,
                               const std::string& layer) override {
    return ModelAtInput(*original_, explained()).layer_gradient(shape, input, weights, layer);
  }

  Rows activations(const Shape& shape, const Rows& inputs, const std::string& layer) override {
    return ModelAtInput(*original_, explained()).activations(shape, inputs, layer);
  }

  std::vector<WeightTensor> weights() override {
    return on_calling_thread([&] { return original_->weights(); });
  }

  Vector values_of_weights(const std::string& name) override {
    return on_calling_thread([&] { return original_->values_of_weights(name); });
  }

  std::shared_ptr<Model> with_weights(const std::map<std::string, Vector>& replaced) override {
    Index count = 0;
    for (const WeightTensor& tensor : weights()) count += count_of(tensor.shape);
    const std::shared_ptr<Model> copy = on_calling_thread([&] { return original_->with_weights(replaced); });
    return std::make_shared<AcceleratedModel>(std::dynamic_pointer_cast<Rewritable>(copy),
                                              count <= kMaxWeightsOfRewrittenCopy, has_run_);
  }

 private:
  [[nodiscard]] Explained explained() {
    const std::scoped_lock lock(mutex_);
    return explained_[working_thread()].lock();
  }

  [[nodiscard]] InputState& state_of(const Explained& input) {
    const std::scoped_lock lock(mutex_);
    return states_[input];
  }

  /// If the chosen rewrite fails, the original repeats the call, so that only the model's own errors are reported.
  template <class Call>
  std::invoke_result_t<Call, ModelAtInput> run(Use use, const Shape& shape, Index passes, Index batch,
                                               const Call& call) {
    const Explained input = explained();
    Rewrite* rewrite = may_rewrite_ && input && input->shape == shape ? choose(use, input, passes, batch) : nullptr;
    if (rewrite != nullptr) {
      try {
        return call({*rewrite->model, input});
      } catch (const InvalidInput& error) {
        if (error.fault() != Fault::kModel) throw;
      }
    }
    auto result = call({*original_, input});
    if (rewrite != nullptr) drop(*rewrite, use, *input);
    if (!has_run_) {
      // A runtime learns from the first pass what its model takes and returns.
      has_run_ = true;
      original_->set_fingerprint(info().fingerprint);
      mutable_info() = original_->info();
    }
    return result;
  }

  /// A repeated call goes on after the masks whose outputs the sink already has.
  template <class Masks>
  void run_masks(void (ModelAtInput::*method)(const MaskedInput&, const Masks&, const OutputSink&) const,
                 const MaskedInput& masked, const Masks& kept, const OutputSink& sink) {
    Index done = 0;
    const OutputSink counting = [&](const Outputs& outputs) {
      sink(outputs);
      done += outputs.values.rows();
    };
    run(Use::kForward, *masked.shape, kept.rows(), masked.batch, [&](const ModelAtInput& model) {
      (model.*method)(masked, done == 0 ? kept : rows_from(kept, done), counting);
      return done;
    });
  }

  /// Returns the rewrite to use for the next `passes`, or null for the original.
  Rewrite* choose(Use use, const Explained& input, Index passes, Index batch) {
    InputState& state = state_of(input);
    Choice& choice = use == Use::kForward ? state.forward : state.gradient;
    choice.passes += passes;
    if (choice.passes < (use == Use::kForward ? kForwardPassesToRepay : kGradientsToRepay)) return nullptr;
    if (!trial_covers(choice.checked_batch, batch) || (choice.rewrite != nullptr && !choice.rewrite->serves(use))) {
      choice.rewrite = first_that_agrees(use, input, state, batch);
      choice.checked_batch = batch;
    }
    return choice.rewrite;
  }

  /// Each rewrite is made once for all inputs of a shape.
  Rewrite made(const Shape& shape, bool is_split) {
    Rewrite& rewrite = rewrites_[{shape, is_split}];
    if (std::exchange(rewrite.is_made, true)) return rewrite;
    rewrite.is_split = is_split;
    if (!is_split) {
      rewrite.model = original_->rearranged(shape);
    } else if (std::optional<TrunkAndHead> parts = original_->split(shape)) {
      rewrite.model = split_model(std::move(*parts));
    }
    return rewrite;
  }

  Rewrite* first_that_agrees(Use use, const Explained& input, InputState& state, Index batch) {
    const ModelAtInput original(*original_, input);
    std::optional<Rows> expected_gradient;
    for (Rewrite& rewrite : state.rewrites) {
      const bool is_split = &rewrite == &state.rewrites.front();
      if (!rewrite.is_made) rewrite = on_calling_thread([&] { return made(input->shape, is_split); });
      if (!rewrite.serves(use)) continue;
      try {
        if (!state.expected) state.expected = trial_outputs(original, *input, batch);
        if (use == Use::kGradient && !expected_gradient) expected_gradient = trial_gradient(original, *input);
      } catch (const InvalidInput&) {
        return nullptr;  // there is nothing to compare with, and the real work will report the error if it matters
      }
      if (state.expected->size() == 0 || !state.expected->allFinite()) return nullptr;
      if (expected_gradient && !expected_gradient->allFinite()) return nullptr;

      const ModelAtInput rewritten(*rewrite.model, input);
      if (!trial_covers(state.agreed_at_batch[&rewrite], batch)) {
        const auto agrees = [&] {
          return outputs_agree(trial_outputs(rewritten, *input, batch), *state.expected, info());
        };
        if (!keep_if(rewrite, Use::kForward, *input, agrees)) continue;
        state.agreed_at_batch[&rewrite] = batch;
      }
      const auto agrees = [&] {
        return gradients_agree(trial_gradient(rewritten, *input), *expected_gradient, info());
      };
      if (use == Use::kForward || keep_if(rewrite, Use::kGradient, *input, agrees)) return &rewrite;
    }
    return nullptr;
  }

  std::shared_ptr<Rewritable> original_;
  bool may_rewrite_;
  bool has_run_;
  std::map<std::pair<Shape, bool>, Rewrite> rewrites_;  ///< only the calling thread uses these

  std::mutex mutex_;  ///< guards the two maps below; an input's state is used by one thread at a time
  std::map<std::thread::id, std::weak_ptr<const ExplainedInput>> explained_;
  std::map<std::weak_ptr<const ExplainedInput>, InputState, std::owner_less<>> states_;
};

}  // namespace

std::unique_ptr<Model> accelerate(std::shared_ptr<Rewritable> original) {
  return std::make_unique<AcceleratedModel>(std::move(original), /*may_rewrite=*/true, /*has_run=*/false);
}

Rewritable& original_of(Model& accelerated) { return dynamic_cast<AcceleratedModel&>(accelerated).original(); }

}  // namespace incompat::detail::accel
