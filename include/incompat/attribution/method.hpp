/// What an attribution method is. Ours and yours are the same struct, and enter a Registry in the same way.
///
///     const Method alone{
///         .about = {.name = "alone", .summary = "the rise when one feature is added to the baseline"},
///         .run = [](Probe& probe, Options&) {
///           BitRows kept(probe.features().count(), probe.features().count());
///           for (Index i = 0; i < kept.rows(); ++i) kept.set(i, i);
///           return Attribution{.values = probe.values(kept, probe.features()).array() - probe.base_value()};
///         }};
#pragma once

#include <span>

#include "incompat/options.hpp"
#include "incompat/probe/tensor_probe.hpp"

namespace incompat {

struct Attribution {
  Vector values;  ///< one for each feature
  Array raw{};    ///< the method's own map, before it is pooled to the features
  Settings settings{};
  std::map<std::string, double> diagnostics{};

  /// From hsic: each pair of cells' interaction, and each cell's centre as fractions of the height and the width.
  Matrix interactions{};
  Matrix centres{};
};

/// What every method, metric and score says of itself.
struct About {
  std::string name;       ///< a label, and the key of its random stream; it decides nothing else
  std::string summary{};  ///< one line, for --help
  std::vector<Option> options{};
  Abilities needs{};

  /// Raise this when the results are corrected. A run stores it, so that old and corrected results never mix.
  int revision = 1;

  /// Set by the library alone. The code of any other entry may change unannounced, so a resumed run checks its results.
  bool built_in = false;
};

/// About how many forward passes an entry takes, for the progress bar. It may be left empty.
using WorkEstimate = std::function<double(const Probe&, const Options&)>;

struct Method {
  using Take = std::function<void(Index i, const Vector& attribution)>;

  About about;
  bool is_control = false;  ///< it ignores the model, so a method that does no better has shown nothing
  bool by_default = false;  ///< a report that names no methods runs it, where the model allows
  WorkEstimate work{};

  /// It may settle options that are "auto", so that the report records what was used.
  std::function<Attribution(Probe&, Options&)> run{};

  /// The attribution at each of a series of other inputs. Only a method that can batch those needs to give this.
  std::function<void(Probe&, const Options&, Index count, const InputFill&, const Take&)> run_nearby{};

  bool values_are_effects = false;  ///< they are differences of the model's outputs, and so carry their rounding

  /// It reads `gradient_of`, which a score can then take for many noisy copies at once.
  bool reads_gradient = false;

  /// It calls a model of its own and not the probe's, so it cannot be run on a copy with other weights.
  bool holds_its_model = false;

  /// The same as `run` on each of several probes that `moved_to` made of one, for a method that can batch them.
  std::function<std::vector<Vector>(std::span<Probe>, const Options&)> run_together{};
};

/// Makes a method of a function that gives a map for each feature, pixel or entry. Add the result to a Registry. A
/// function that takes the model can also be run on a copy with random weights, as the randomisation scores do.
using Explainer = std::function<Array(const Input& input, Index target)>;
using ModelExplainer = std::function<Array(Model& model, const Input& input, Index target)>;
[[nodiscard]] Method method_of(const std::string& name, Explainer explainer);
[[nodiscard]] Method method_of(const std::string& name, ModelExplainer explainer);

/// An entry with values for its options: what a user's text means, once it has been parsed.
template <class Entry>
struct Choice {
  std::string label;  ///< the text, by which a report knows it
  std::shared_ptr<const Entry> entry;
  Options options;
};

using MethodChoice = Choice<Method>;

}  // namespace incompat
