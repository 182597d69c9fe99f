// How an output depends on each input and each set of inputs, for any table of draws.
//
//     const incompat::Matrix masks{{0, 0}, {0, 1}, {1, 0}, {1, 1}};
//     const incompat::Vector exclusive_or{{0.0, 1.0, 1.0, 0.0}};
//     const incompat::Hsic hsic(masks, exclusive_or);
//     const incompat::Vector alone = hsic.effects();  // both 0
//     const double together = hsic.interactions()(0, 1);  // positive
#pragma once

#include <optional>
#include <span>

#include "incompat/types.hpp"

namespace incompat {

enum class InputKernel : std::uint8_t {
  kDirac,    ///< for masks and categories; k0 = delta - 1/2 for two values, and centred for more
  kSobolev,  ///< for inputs that are uniform on [0, 1]
  kRbf,      ///< exp(-distance^2 / (2 width^2)); decomposes only when it is centred
};

/// dirac, sobolev or rbf.
[[nodiscard]] InputKernel input_kernel_named(const std::string& name);

struct HsicOptions {
  InputKernel kernel = InputKernel::kDirac;
  double input_width = 1;

  /// Gives any kernel zero mean under the inputs' own law: k0 = k(x, x') - E k(x, .) E k(x', .) / E k(., .).
  bool centred = false;

  /// Of the RBF kernel on outputs. When empty, the median distance between outputs, or their standard deviation where
  /// that median is 0.
  std::optional<double> output_width{};
};

/// The Hilbert-Schmidt independence criterion between sets of inputs and an output, over p draws:
///
///     HSIC(A) = tr(K_A H L H) / (p - 1)^2,    K_A = product over i in A of (1 + k0_i),
///
/// with H the centring matrix and L the output kernel. When each k0 has zero mean and the inputs are independent, it
/// splits into non-negative terms, one for each subset (Novello, Fel and Vigouroux, 2022). No p × p matrix is made:
/// L is held as a pivoted Cholesky factor of rank r, and binary inputs then cost O(r p) for each term. Other inputs
/// cost O(p^2).
class Hsic {
 public:
  /// One draw in each row of both.
  Hsic(Matrix inputs, const Matrix& outputs, const HsicOptions& options = {});

  /// HSIC(i) for every input.
  [[nodiscard]] Vector effects() const;

  /// HSIC(ij) - HSIC(i) - HSIC(j) for every pair, with zeros on the diagonal.
  [[nodiscard]] Matrix interactions() const;

  /// HSIC(A), and the term of A alone. The terms of all of A's subsets sum to the first.
  [[nodiscard]] double total(std::span<const Index> subset) const;
  [[nodiscard]] double term(std::span<const Index> subset) const;

  /// Why terms beyond the effects may be negative and misleading with these inputs; empty when they decompose.
  [[nodiscard]] const std::string& warning() const { return warning_; }
  [[nodiscard]] std::string warning(Spelling spelling) const { return caveat_.text(spelling); }

  [[nodiscard]] double output_width() const { return output_width_; }

 private:
  template <class Visit>
  [[nodiscard]] Matrix sum_over_pairs(Index rows, Index columns, std::span<const Index> inputs,
                                      const Visit& visit) const;
  [[nodiscard]] Vector kernel_column(Index input, Index draw, Index count) const;
  [[nodiscard]] double of_subset(std::span<const Index> subset, double constant) const;
  void choose_kernel();

  Matrix inputs_;  ///< as signs when they are binary
  HsicOptions options_;
  Matrix factor_;  ///< F with F F' = H L H / (p - 1)^2
  Matrix centring_;
  bool binary_ = false;
  double output_width_ = 0;
  Phrase caveat_;
  std::string warning_;  ///< the same, with the tool's flags
};

}  // namespace incompat
