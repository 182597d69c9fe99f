/// A game is a model at one input, as a function of which features are kept. It alone knows what removing a feature
/// means. The library's own moves a tensor's entries to a baseline; yours may drop words, rows or anything else.
///
///     class Vote final : public Game {
///      public:
///       Index features() const override { return 5; }
///       std::string identity() const override { return "a majority of five"; }
///       Outputs play(const BitRows& kept) override {
///         return {(kept.dense().rowwise().sum().array() >= 3).cast<double>()};
///       }
///     };
///
///     Probe probe(std::make_shared<Vote>());
#pragma once

#include "incompat/model/model.hpp"

namespace incompat {

/// What a probe can do beyond removing features, or what a method, metric or score needs of it.
struct Abilities {
  bool blending = false;   ///< a feature can be kept in part
  bool entries = false;    ///< the input is a tensor, which can be read
  bool gradients = false;  ///< with respect to that tensor
  bool layers = false;     ///< gradients at a spatial layer
  bool image = false;      ///< the tensor is an image
  bool noise = false;      ///< some of its entries are quantities, to which noise can be added
};

/// Describes a game whose features are the sources of a language model's context, and whose one output is the
/// log-probability of an answer.
struct Answer {
  std::string question;
  std::string text;
  Index tokens = 1;

  /// The rounding error of the answer's log-odds. The output's own bits cannot show it, since it comes from logits.
  double error = 0;
};

class Game {
 public:
  Game() = default;
  Game(const Game&) = delete;
  Game& operator=(const Game&) = delete;
  virtual ~Game() = default;

  /// The number of features, d.
  [[nodiscard]] virtual Index features() const = 0;

  /// Bytes that differ between inputs. The random draws depend on them, and a run folder knows an input by them.
  [[nodiscard]] virtual std::string identity() const = 0;

  /// Text that changes whenever the game's outputs might, such as a hash of its table or its code. A run folder reuses
  /// a stored result only under the same fingerprint. The random draws do not depend on it.
  [[nodiscard]] virtual std::string fingerprint() const { return {}; }

  /// One row of outputs for each row of a batch of masks, in which a 1 keeps a feature.
  [[nodiscard]] virtual Outputs play(const BitRows& kept) = 0;

  /// The number of consecutive rows of outputs that `play` gives for each mask. A game with a background gives one for
  /// each background row. The probe reads the explained number from each row, and takes the mean.
  [[nodiscard]] virtual Index rows_per_mask() const { return 1; }

  /// A name for each feature, or an empty list.
  [[nodiscard]] virtual std::vector<std::string> feature_names() const { return {}; }

  /// The features whose removal changes nothing. Masks that differ only there are played once.
  [[nodiscard]] virtual std::vector<Index> inert_features() const { return {}; }

  /// The model's name, its labels and the kind of its outputs.
  [[nodiscard]] virtual const ModelInfo& model() const;

  [[nodiscard]] virtual std::optional<Answer> answer() const { return {}; }

  /// A game that can keep a fraction of a feature, between 0 and 1, overrides both of these.
  [[nodiscard]] virtual bool can_blend() const { return false; }
  [[nodiscard]] virtual Outputs blend(const Rows& kept);

  /// These run any number of masks, `batch` at a time, through `play` and `blend`. A game on a GPU overrides them, to
  /// start one batch before the last has come back.
  virtual void play_batches(const BitRows& kept, Index batch, const OutputSink& sink);
  virtual void blend_batches(const Rows& kept, Index batch, const OutputSink& sink);
};

}  // namespace incompat
