/// Defines an attribution method. Built-in methods and your own use the same struct, and are added to a Registry.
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

  /// Only hsic sets these: each pair of cells' interaction, and each cell's centre as fractions of height and width.
  Matrix interactions{};
  Matrix centres{};
};

/// The description of a method, metric or score. A Registry calls any of the three an entry.
struct About {
  std::string name;       ///< labels the entry and keys its random stream; no behaviour depends on it
  std::string summary{};  ///< one line, for --help
  std::vector<Option> options{};
  Abilities needs{};

  /// Raise this when you correct the entry's results. A run folder stores it, and reports when its results are older.
  int revision = 1;

  /// Only the library sets this. A user's code can change without notice, so a resumed run verifies its results.
  bool built_in = false;
};

/// Estimates an entry's forward passes, for the progress bar. It may be left empty.
using WorkEstimate = std::function<double(const Probe&, const Options&)>;

struct Method {
  using Take = std::function<void(Index i, const Vector& attribution)>;

  About about;
  bool is_control = false;  ///< it ignores the model, so a method that does no better has shown nothing
  bool by_default = false;  ///< a report that names no methods runs it, where the model allows
  WorkEstimate work{};

  /// Computes the attribution. It may settle options that are "auto", so that the report records what was used.
  std::function<Attribution(Probe&, Options&)> run{};

  /// Optional, for speed: explains `count` other inputs, which `Fill` writes, and passes each attribution to `Take`.
  std::function<void(Probe&, const Options&, Index count, const InputFill&, const Take&)> run_nearby{};

  bool values_are_effects = false;  ///< its values are differences of outputs, and carry their rounding error

  /// Set this if the method reads the gradient at the input. Scores then fetch it for many noisy copies in one batch.
  bool reads_gradient = false;

  /// Set this if the method calls its own model instead of the probe's. Scores that alter the weights then skip it.
  bool holds_its_model = false;

  /// Optional, for speed: returns `run`'s values for several probes that differ only in their input's values.
  std::function<std::vector<Vector>(std::span<Probe>, const Options&)> run_together{};
};

/// Makes a method of a function that gives a map for each feature, pixel or entry. Add the result to a Registry. A
/// function that takes the model can also be run on a copy with random weights, as the randomisation scores do.
using Explainer = std::function<Array(const Input& input, Index target)>;
using ModelExplainer = std::function<Array(Model& model, const Input& input, Index target)>;
[[nodiscard]] Method method_of(const std::string& name, Explainer explainer);
[[nodiscard]] Method method_of(const std::string& name, ModelExplainer explainer);

/// An entry with values for its options, as parsed from a text such as "hsic:samples=200".
template <class Entry>
struct Choice {
  std::string label;  ///< that text, which is its name in a report
  std::shared_ptr<const Entry> entry;
  Options options;
};

using MethodChoice = Choice<Method>;

}  // namespace incompat
