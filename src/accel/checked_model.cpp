// Chooses, for each input, which form of a model runs.
#include <array>
#include <numeric>
#include <utility>

#include "accel/agreement.hpp"
#include "accel/rewrites.hpp"
#include "io/npy.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// A check costs about as much as a rewrite saves on this many passes at one input.
constexpr Index kForwardToRepay = 16;
constexpr Index kGradientsToRepay = 6;

/// A randomisation test makes a copy of the model for each layer. A rewrite of one holds weights of its own.
constexpr Index kMostWeightsOfRewrittenCopy = 1'000'000;

enum class Use : std::uint8_t { kForward, kGradient };

struct Rewrite {
  enum class Kind : std::uint8_t { kSplit, kRearranged };

  Kind kind;
  bool is_made = false;
  std::shared_ptr<Model> model{};  ///< null if there is none of this kind, or once it has failed
  bool gives_gradients = true;
};

/// The quickest first.
struct Rewrites {
  std::array<Rewrite, 2> all{{{Rewrite::Kind::kSplit}, {Rewrite::Kind::kRearranged}}};
};

/// What is known at one input, for one use.
struct Choice {
  Index passes = 0;
  Index tried_batch = 0;       ///< at which the choice was made; 0 until then
  Rewrite* rewrite = nullptr;  ///< null for the model as given
};

struct Choices {
  Choice forward;
  Choice gradient;
  std::optional<Rows> expected;                     ///< the trial's outputs, from the model as given
  std::map<const Rewrite*, Index> agreed_at_batch;  ///< with those
};

BitRows rows_from(const BitRows& kept, Index first) {
  std::vector<Index> rows(kept.rows() - first);
  std::iota(rows.begin(), rows.end(), first);
  return kept.select(rows);
}

Rows rows_from(const Rows& kept, Index first) { return kept.bottomRows(kept.rows() - first); }

void run_masks(Model& model, const MaskedInput& masked, const BitRows& kept, const OutputSink& sink) {
  model.forward_masked(masked, kept, sink);
}

void run_masks(Model& model, const MaskedInput& masked, const Rows& kept, const OutputSink& sink) {
  model.forward_blended(masked, kept, sink);
}

class ModelWithRewrites final : public CheckedModel {
 public:
  ModelWithRewrites(std::shared_ptr<Rewritable> given, bool may_rewrite)
      : CheckedModel(given->info()), given_(std::move(given)), may_rewrite_(may_rewrite) {}

  Rewritable& as_given() override { return *given_; }

  void attend_to(const std::shared_ptr<const TrialInput>& subject) override {
    std::erase_if(choices_, [](const auto& entry) { return entry.first.expired(); });
    subject_ = subject;
  }

  Outputs forward(const Shape& shape, const Rows& inputs) override {
    return run(choose(Use::kForward, shape, inputs.rows(), inputs.rows()), Use::kForward,
               [&](Model& model) { return model.forward(shape, inputs); });
  }

  Rows gradient(const Shape& shape, const Rows& inputs, const OutputWeights& weights) override {
    return run(choose(Use::kGradient, shape, inputs.rows(), inputs.rows()), Use::kGradient,
               [&](Model& model) { return model.gradient(shape, inputs, weights); });
  }

  void forward_masked(const MaskedInput& masked, const BitRows& kept, const OutputSink& sink) override {
    forward_on(masked, kept, sink);
  }

  void forward_blended(const MaskedInput& masked, const Rows& kept, const OutputSink& sink) override {
    forward_on(masked, kept, sink);
  }

  LayerGradient layer_gradient(const Shape& shape, const Rows& input, const OutputWeights& weights,
                               const std::string& layer) override {
    return given_->layer_gradient(shape, input, weights, layer);
  }

  std::vector<WeightTensor> weights() override { return given_->weights(); }
  Vector values_of_weights(const std::string& name) override { return given_->values_of_weights(name); }

  std::shared_ptr<Model> with_weights(const std::map<std::string, Vector>& replaced) override {
    Index count = 0;
    for (const WeightTensor& tensor : weights()) count += count_of(tensor.shape);
    return std::make_shared<ModelWithRewrites>(std::dynamic_pointer_cast<Rewritable>(given_->with_weights(replaced)),
                                               count <= kMostWeightsOfRewrittenCopy);
  }

  Rows activations(const Shape& shape, const Rows& inputs, const std::string& layer) override {
    return given_->activations(shape, inputs, layer);
  }

 private:
  /// A rewrite that fails hands the call to the model as given, which reports the failure if it has one of its own.
  template <class Call>
  std::invoke_result_t<Call, Model&> run(Rewrite* rewrite, Use use, const Call& call) {
    if (rewrite != nullptr) {
      try {
        return call(*rewrite->model);
      } catch (const InvalidInput& error) {
        if (error.fault() != Fault::kModel) throw;
      }
    }
    auto result = call(*given_);
    if (rewrite != nullptr) drop(*rewrite, use);
    if (!std::exchange(has_run_, true)) take_findings();
    return result;
  }

  template <class Masks>
  void forward_on(const MaskedInput& masked, const Masks& kept, const OutputSink& sink) {
    Index done = 0;
    const OutputSink counting = [&](const Outputs& outputs) {
      sink(outputs);
      done += outputs.values.rows();
    };
    run(choose(Use::kForward, *masked.shape, kept.rows(), masked.batch), Use::kForward, [&](Model& model) {
      run_masks(model, masked, done == 0 ? kept : rows_from(kept, done), counting);
      return done;
    });
  }

  /// A runtime learns what its model takes and returns from the first pass.
  void take_findings() {
    std::string fingerprint = info().fingerprint;
    mutable_info() = given_->info();
    set_fingerprint(std::move(fingerprint));
  }

  static bool serves(const Rewrite& rewrite, Use use) {
    return rewrite.model != nullptr && (use == Use::kForward || rewrite.gives_gradients);
  }

  void drop(Rewrite& rewrite, Use use) {
    if (rewrite.model == nullptr) return;
    mutable_info().notices.push_back(
        {Severity::kNote,
         fmt::format("The model did not give the same {} {}, so that quicker way of running it is not used.",
                     use == Use::kForward ? "outputs" : "gradients",
                     rewrite.kind == Rewrite::Kind::kSplit ? "in incompat's own convolutions" : "when rearranged")});
    rewrite.gives_gradients = false;
    if (use == Use::kForward) rewrite.model = nullptr;
  }

  Rewrite* choose(Use use, const Shape& shape, Index passes, Index batch) {
    const std::shared_ptr<const TrialInput> subject = subject_.lock();
    if (!may_rewrite_ || !subject || subject->shape != shape) return nullptr;
    Choices& choices = choices_[subject];
    Choice& choice = use == Use::kForward ? choices.forward : choices.gradient;
    choice.passes += passes;
    if (choice.passes < (use == Use::kForward ? kForwardToRepay : kGradientsToRepay)) return nullptr;
    if (!trial_covers(choice.tried_batch, batch) || (choice.rewrite != nullptr && !serves(*choice.rewrite, use))) {
      choice.rewrite = first_that_agrees(use, *subject, choices, batch);
      choice.tried_batch = batch;
    }
    return choice.rewrite;
  }

  void make(Rewrite& rewrite, const Shape& shape) {
    if (std::exchange(rewrite.is_made, true)) return;
    if (rewrite.kind == Rewrite::Kind::kRearranged) {
      rewrite.model = given_->rearranged(shape);
    } else if (std::optional<TrunkAndHead> split = given_->split(shape)) {
      rewrite.model = model_of(std::move(*split));
    }
  }

  Rewrite* first_that_agrees(Use use, const TrialInput& subject, Choices& choices, Index batch) {
    std::optional<Rows> expected_gradient;
    for (Rewrite& rewrite : rewrites_[subject.shape].all) {
      make(rewrite, subject.shape);
      if (!serves(rewrite, use)) continue;
      try {
        if (!choices.expected) choices.expected = trial_outputs(*given_, subject, batch);
        if (use == Use::kGradient && !expected_gradient) expected_gradient = trial_gradient(*given_, subject);
      } catch (const InvalidInput&) {
        return nullptr;  // there is nothing to compare with, and the work itself will say why if it matters
      }
      if (choices.expected->size() == 0 || !choices.expected->allFinite()) return nullptr;
      if (expected_gradient && !expected_gradient->allFinite()) return nullptr;

      if (!trial_covers(choices.agreed_at_batch[&rewrite], batch)) {
        const auto agrees = [&] {
          return outputs_agree(trial_outputs(*rewrite.model, subject, batch), *choices.expected, info());
        };
        if (!passes(rewrite, Use::kForward, agrees)) continue;
        choices.agreed_at_batch[&rewrite] = batch;
      }
      const auto agrees = [&] {
        return gradients_agree(trial_gradient(*rewrite.model, subject), *expected_gradient, info());
      };
      if (use == Use::kForward || passes(rewrite, Use::kGradient, agrees)) return &rewrite;
    }
    return nullptr;
  }

  bool passes(Rewrite& rewrite, Use use, const std::function<bool()>& agrees) {
    try {
      if (agrees()) return true;
    } catch (const InvalidInput&) {
      // Many models call `view`, which refuses channels last. That is no news.
      if (rewrite.kind == Rewrite::Kind::kRearranged) rewrite.model = nullptr;
    }
    drop(rewrite, use);
    return false;
  }

  std::shared_ptr<Rewritable> given_;
  bool may_rewrite_;
  bool has_run_ = false;
  std::map<Shape, Rewrites> rewrites_;
  std::weak_ptr<const TrialInput> subject_;
  std::map<std::weak_ptr<const TrialInput>, Choices, std::owner_less<>> choices_;
};

}  // namespace

std::unique_ptr<CheckedModel> with_rewrites(std::shared_ptr<Rewritable> model) {
  return std::make_unique<ModelWithRewrites>(std::move(model), true);
}

}  // namespace incompat::detail
