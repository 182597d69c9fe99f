// How an output depends on each input and each set of inputs, for any table of draws.
//
//     const incompat::Matrix masks{{0, 0}, {0, 1}, {1, 0}, {1, 1}};
//     const incompat::Vector exclusive_or{{0.0, 1.0, 1.0, 0.0}};
//     const incompat::Hsic hsic(masks, exclusive_or);
//     const incompat::Vector alone = hsic.effects();  // both 0
//     const double together = hsic.interactions()(0, 1);  // positive
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "incompat/types.hpp"

namespace incompat {

namespace detail {
class OutputKernel;
}

enum class InputKernel : std::uint8_t {
  kDirac,    ///< for masks and categories; k0 = delta - 1/2 for two values, and centred for more
  kSobolev,  ///< for inputs that are uniform on [0, 1]
  kRbf,      ///< exp(-distance^2 / (2 width^2)); decomposes only when it is centred

  /// kDirac for a column of few values, and for any other a centred kRbf as wide as the column's median distance.
  kAutomatic,
};

/// These convert from and to the names "dirac", "sobolev", "rbf" and "auto".
[[nodiscard]] InputKernel input_kernel_named(const std::string& name);
[[nodiscard]] std::string to_string(InputKernel kernel);

struct HsicOptions {
  InputKernel kernel = InputKernel::kAutomatic;
  double input_width = 1;

  /// Centres any kernel on the inputs' distribution: k0 = k(x, x') - E k(x, .) E k(x', .) / E k(., .).
  bool centred = false;

  /// The width of the RBF kernel on outputs. The default is the median distance between outputs, or their standard
  /// deviation if that median is 0.
  std::optional<double> output_width{};

  /// Lets each column use its own median distance as its kRbf width, if `input_width` does not suit them all.
  bool fits_widths = false;
};

/// The kernel that was chosen for one input column.
struct ColumnKernel {
  InputKernel kernel = InputKernel::kDirac;
  double width = 0;  ///< only for kRbf
};

/// The Hilbert-Schmidt independence criterion between sets of inputs and an output, over p draws:
///
///     HSIC(A) = tr(K_A H L H) / (p - 1)^2,    K_A = product over i in A of (1 + k0_i),
///
/// with H the centring matrix and L the output kernel. When each k0 has zero mean and the inputs are independent, it
/// splits into non-negative terms, one for each subset (Novello, Fel and Vigouroux, 2022). No p × p matrix is made:
/// L is held as a factor with r entries for each draw, and binary inputs then cost O(r p) for each term. Other inputs
/// cost O(p^2).
class Hsic {
 public:
  /// Each row of `inputs` and of `outputs` is one draw.
  Hsic(Matrix inputs, const Matrix& outputs, const HsicOptions& options = {});

  /// Returns HSIC(i) for every input.
  [[nodiscard]] Vector effects() const;

  /// Returns HSIC(ij) - HSIC(i) - HSIC(j) for every pair, with zeros on the diagonal.
  [[nodiscard]] Matrix interactions() const;

  /// `total` is HSIC(A). `term` is the part due to exactly A, so the terms of all subsets of A sum to HSIC(A).
  [[nodiscard]] double total(std::span<const Index> subset) const;
  [[nodiscard]] double term(std::span<const Index> subset) const;

  /// Says why the interactions may be negative and misleading for these inputs. It is empty if HSIC decomposes.
  [[nodiscard]] std::string warning(Spelling spelling = as_flag) const { return warning_.text(spelling); }

  /// Says why the requested kernel does not suit a column, so that the effects may mislead. It is empty if it suits.
  [[nodiscard]] std::string misfit(Spelling spelling = as_flag) const { return misfit_.text(spelling); }

  /// Says which kernels or widths were chosen automatically for real-valued columns. It is empty if none were.
  [[nodiscard]] std::string choice(Spelling spelling = as_flag) const { return choice_.text(spelling); }
  [[nodiscard]] const std::vector<ColumnKernel>& kernels() const { return kernels_; }

  [[nodiscard]] double output_width() const { return output_width_; }

 private:
  template <class Visit>
  [[nodiscard]] Matrix sum_over_pairs(Index rows, Index columns, std::span<const Index> inputs,
                                      const Visit& visit) const;
  [[nodiscard]] Vector kernel_column(Index input, Index draw, Index count) const;
  [[nodiscard]] double of_subset(std::span<const Index> subset, double constant) const;
  void prepare_kernels();

  Matrix inputs_;  ///< stored as -1 and 1 when they are binary
  HsicOptions options_;
  std::vector<ColumnKernel> kernels_;
  std::shared_ptr<const detail::OutputKernel> output_kernel_;
  Matrix centring_;
  bool binary_ = false;
  double output_width_ = 0;
  Phrase misfit_;
  Phrase choice_;
  Phrase warning_;
};

}  // namespace incompat
