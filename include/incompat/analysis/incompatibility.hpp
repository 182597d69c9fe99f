// The conflict between forms that are taken as exact. For sampled forms, see finding.hpp.
//
//     const incompat::Matrix A = incompat::Matrix::Identity(2, 2);
//     const auto first = incompat::QuadraticForm::from_matrices(A, incompat::Vector{{1.0, 0.0}}, 1);
//     const auto second = incompat::QuadraticForm::from_matrices(A, incompat::Vector{{0.0, 1.0}}, 1);
//     const auto pair = incompat::incompatibility(first, second);  // pair.index is 1
//     const incompat::Vector compromise = pair.best_attribution(0.5);  // (0.5, 0.5)
#pragma once

#include <array>

#include "incompat/forms/quadratic_form.hpp"

namespace incompat {

namespace detail {
class Split;
}

/// One solution of A1 v = mu (A1 + A2) v, scaled to v' (A1 + A2) v = 1.
struct Mode {
  double mu = 0;      ///< 1 where only the first metric cares, 0 where only the second does
  double lambda = 0;  ///< mu / (1 - mu), the eigenvalue of A1 v = lambda A2 v; infinite at mu = 1
  double beta1 = 0;   ///< v' b1
  double beta2 = 0;   ///< v' b2

  /// ((1 - mu) beta1 - mu beta2)^2 / (mu (1 - mu)), and 0 where mu is 0 or 1.
  double contribution = 0;

  /// Where A2 is definite: the paper's own beta, for which v is scaled to v' A2 v = 1. The contribution is then
  /// (paper_beta1 - lambda paper_beta2)^2 / (lambda (1 + lambda)), as the theorem prints it.
  std::optional<double> paper_beta1{};
  std::optional<double> paper_beta2{};
};

/// Neighbouring modes whose eigenvalues cannot be told apart. Unlike those modes, it does not depend on a basis.
struct Band {
  double mu_low = 0;
  double mu_high = 0;
  Index first_mode = 0;
  Index modes = 0;
  double contribution = 0;
  Vector picture;  ///< the band's part of the first optimum minus the second
};

enum class Solver : std::uint8_t {
  kAutomatic,
  kDense,      ///< every mode, by LAPACK
  kLowRank,    ///< closed form, in a small subspace that diagonal-plus-low-rank matrices leave invariant
  kIterative,  ///< in a Krylov subspace, with extreme modes from Spectra
};

struct IncompatibilityOptions {
  /// kLowRank falls back on kIterative, and that on kDense, when the forms lack the structure for it.
  Solver solver = Solver::kAutomatic;
};

/// How far two metrics are from sharing an optimum, and where. docs/mathematics.md derives each number.
class Incompatibility {
 public:
  double index = 0;
  double relative_index = 0;  ///< in [0, 1], and free of both metrics' units
  double pattern_index = 0;   ///< the relative index, ignoring the attribution's level but not its amplitude

  /// The share of the second metric's gain that the first's optimum keeps, then the reverse. Empty where the gain is
  /// 0, and where an iteration cannot find which of a singular form's optima is best for the other.
  std::array<std::optional<double>, 2> gain_kept;

  /// By ascending mu. The low-rank solver lists, for each repeated eigenvalue, only as many modes as carry its
  /// contribution. The iterative solver lists the extreme modes that converged.
  std::vector<Mode> modes;
  double remainder = 0;  ///< the part of the index that the listed modes do not explain
  Vector feature_map;    ///< signed, and sums to the index

  Solver solver = Solver::kDense;

  /// Whether the indices can be trusted. If an iteration did not settle, they are upper bounds. If the pair is too
  /// ill-conditioned for double precision, as when the features' units differ widely between its forms, they are rough.
  bool converged = true;
  bool modes_converged = true;  ///< whether every mode that was sought passed its residual check

  /// The part of the index that goes when each form may add its own constant to the attribution. Near 1, the metrics
  /// differ on the attribution's total, and not on where it goes. Empty when the index is 0, or only rounding.
  std::optional<double> level_share{};

  /// The largest mean share of the two gains that one attribution keeps, from 0 to 1. Neither a metric's units nor a
  /// change of variables moves it. Empty where a form has no gain.
  std::optional<double> joint_share{};

  [[nodiscard]] Vector mode_vector(Index mode) const;

  /// Every mode's vector, one in each column; and the paper's own, which are empty unless A2 is definite.
  [[nodiscard]] Matrix mode_vectors() const;
  [[nodiscard]] Matrix paper_vectors() const;

  /// Modes join a band while their log(lambda) lie within `resolution` of a neighbour's. Those with mu = 0 or 1 are
  /// in no band.
  [[nodiscard]] std::vector<Band> bands(double resolution = 1e-7) const;

  /// The minimiser of weight * Q1 + (1 - weight) * Q2, for a weight from 0 to 1. At either end it is the limit: the
  /// optimum of one metric that is best for the other.
  [[nodiscard]] Vector best_attribution(double weight) const;

  /// Returns Q1 and Q2 at `best_attribution(weight)` in O(d). They are a point of the frontier.
  [[nodiscard]] std::array<double, 2> best_scores(double weight) const;

  /// For the library's own use.
  explicit Incompatibility(std::shared_ptr<const detail::Split> split);
  [[nodiscard]] const detail::Split& split() const { return *split_; }

 private:
  std::shared_ptr<const detail::Split> split_;
  Matrix extreme_vectors_;
  Vector to_paper_;  ///< for each mode, 1 / sqrt(1 - mu); empty unless A2 is definite
};

/// The least total regret that any single attribution leaves on two metrics:
///
///     I = min(Q1 + Q2) - min Q1 - min Q2  >= 0.
///
/// Either matrix, or both, may be singular. Throws InvalidInput if the dimensions differ.
[[nodiscard]] Incompatibility incompatibility(const QuadraticForm& first, const QuadraticForm& second,
                                              const IncompatibilityOptions& options = {});

/// min(sum Q) - sum(min Q) for a whole set, which can be positive when every pair's index is 0. For sampled forms,
/// and for the rest that can be said of a set, see sets.hpp.
[[nodiscard]] double set_index(std::span<const QuadraticForm> forms);

/// The minimiser of a form over non-negative weights that sum to 1. On `form.restricted(attributions)` it gives the
/// best convex mixture of those attributions.
[[nodiscard]] Vector best_convex_weights(const QuadraticForm& form);

}  // namespace incompat
