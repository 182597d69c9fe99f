#include "incompat/attribution/hsic.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "forms/curvature.hpp"
#include "methods/output_kernel.hpp"
#include "support/interrupt.hpp"
#include "support/ranks.hpp"
#include "support/require.hpp"

namespace incompat {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

namespace {

constexpr std::array<std::string_view, 4> kKernelNames{"dirac", "sobolev", "rbf", "auto"};

/// One RBF width suits all columns if it is within the first factor of each column's median distance, and those
/// distances are within the second factor of each other. Otherwise the columns' units would decide their ranking.
constexpr double kMaxWidthRatio = 10;
constexpr double kMaxColumnRatio = 3;

struct InputKernels {
  std::vector<ColumnKernel> columns;
  Phrase misfit{};  ///< see Hsic::misfit and Hsic::choice
  Phrase choice{};
};

bool is_two_valued(const Eigen::Ref<const Vector>& column) {
  return (column.array() == column.minCoeff() || column.array() == column.maxCoeff()).all();
}

/// Returns whether a column's values repeat often enough to be treated as categories.
bool has_few_values(const Eigen::Ref<const Vector>& column) {
  if (is_two_valued(column)) return true;
  std::vector<double> values(column.begin(), column.end());
  std::ranges::sort(values);
  const auto distinct = static_cast<double>(std::ranges::unique(values).begin() - values.begin());
  const auto draws = static_cast<double>(values.size());
  const bool are_integers = (column.array() == column.array().floor()).all();
  return distinct <= std::max(10.0, std::sqrt(draws)) && (are_integers || 2 * distinct <= draws);
}

InputKernels automatic_kernels(const Matrix& inputs) {
  InputKernels found;
  Index real = 0;
  for (const auto& column : inputs.colwise()) {
    const bool is_category = has_few_values(column);
    found.columns.push_back(is_category ? ColumnKernel{} : ColumnKernel{InputKernel::kRbf, typical_distance(column)});
    real += is_category ? 0 : 1;
  }
  if (real > 0) {
    found.choice = phrase(
        "{} of the {} inputs have too many values for categories, so each gets a centred RBF kernel as "
        "wide as its median distance. Pass [[kernel=auto]] to confirm that, or name another.",
        real, inputs.cols());
  }
  return found;
}

InputKernels rbf_kernels(const Matrix& inputs, const HsicOptions& options) {
  InputKernels found{std::vector(inputs.cols(), ColumnKernel{InputKernel::kRbf, options.input_width})};
  std::vector<double> distances;
  for (const auto& column : inputs.colwise()) {
    if (column.minCoeff() < column.maxCoeff()) distances.push_back(typical_distance(column));
  }
  if (distances.empty()) return found;
  const auto [least, most] = std::ranges::minmax(distances);
  const double width = options.input_width;
  if (least * kMaxWidthRatio >= width && most <= kMaxWidthRatio * width && most <= kMaxColumnRatio * least)
    return found;
  if (!options.fits_widths) {
    found.misfit = phrase(
        "The inputs' median distances run from {:.3g} to {:.3g}, which a width of {:.3g} does not suit, so "
        "the effects may rank them by their units. Pass [[kernel=auto]].",
        least, most, width);
    return found;
  }
  for (Index i = 0; i < inputs.cols(); ++i) found.columns[i].width = typical_distance(inputs.col(i));
  found.choice = phrase(
      "The inputs' median distances run from {:.3g} to {:.3g}, so each kernel is as wide as its own "
      "input's. Pass [[input_width]] for one width.",
      least, most);
  return found;
}

InputKernels kernels_for(const Matrix& inputs, const HsicOptions& options) {
  if (options.kernel == InputKernel::kAutomatic) return automatic_kernels(inputs);
  if (options.kernel == InputKernel::kRbf) return rbf_kernels(inputs, options);
  InputKernels found{std::vector(inputs.cols(), ColumnKernel{options.kernel})};
  for (Index i = 0; options.kernel == InputKernel::kDirac && i < inputs.cols(); ++i) {
    if (has_few_values(inputs.col(i))) continue;
    found.misfit = phrase(
        "An input's values seldom recur, and the Dirac kernel sees only whether two are equal, so its "
        "effect says little. Pass [[kernel=auto]].");
  }
  return found;
}

/// Returns the Kolmogorov-Smirnov distance from the uniform distribution on [0, 1].
double distance_from_uniform(Vector column) {
  std::sort(column.data(), column.data() + column.size());
  return (column - Vector::LinSpaced(column.size(), 0, 1)).cwiseAbs().maxCoeff();
}

}  // namespace

InputKernel input_kernel_named(const std::string& name) {
  const auto* found = std::ranges::find(kKernelNames, name);
  require(found != kKernelNames.end(), "'{}' is not a kernel. Use dirac, sobolev, rbf or auto.", name);
  return static_cast<InputKernel>(found - kKernelNames.begin());
}

std::string to_string(InputKernel kernel) { return std::string(kKernelNames.at(static_cast<std::size_t>(kernel))); }

Hsic::Hsic(Matrix inputs, const Matrix& outputs, const HsicOptions& options)
    : inputs_(std::move(inputs)), options_(options) {
  const Index p = inputs_.rows();
  require(p >= 2 && outputs.rows() == p && inputs_.cols() > 0 && outputs.cols() > 0,
          "there are {} rows of inputs and {} of outputs. HSIC needs the same number, and at least 2.", p,
          outputs.rows());
  require(inputs_.allFinite() && outputs.allFinite(), "the table holds NaN or infinity. Remove those rows.");
  output_width_ = options.output_width ? *options.output_width : typical_distance(outputs);
  require(output_width_ > 0 && options.input_width > 0, "a kernel's width must be positive.");
  InputKernels chosen = kernels_for(inputs_, options);
  kernels_ = std::move(chosen.columns);
  misfit_ = std::move(chosen.misfit);
  choice_ = std::move(chosen.choice);
  prepare_kernels();
  output_kernel_ = output_kernel(outputs, output_width_);
}

void Hsic::prepare_kernels() {
  const Index p = inputs_.rows();
  const auto columns = inputs_.colwise();
  const double noise = 1 / std::sqrt(static_cast<double>(p));
  const auto warn = [&](std::string_view cause) {
    warning_ = phrase("{}, so interactions may be negative and mislead. Centre the kernel ([[centre]]).", cause);
  };
  if (options_.kernel == InputKernel::kSobolev) {
    require(inputs_.minCoeff() >= 0 && inputs_.maxCoeff() <= 1,
            "the Sobolev kernel needs inputs from 0 to 1. Scale them, or use their ranks ([[ranks]]).");
  }
  if ((options_.kernel == InputKernel::kDirac || options_.kernel == InputKernel::kAutomatic) && !options_.centred) {
    // NOLINTNEXTLINE(modernize-use-ranges): Eigen's columns are no range
    binary_ = std::all_of(columns.begin(), columns.end(), [](const auto& column) { return is_two_valued(column); });
    options_.centred = !binary_;
  }
  if (binary_) {
    for (auto column : inputs_.colwise()) column = 2 * (column.array() == column.maxCoeff()).cast<double>() - 1;
    if (inputs_.colwise().mean().cwiseAbs().maxCoeff() <= 5 * noise) return;
    if (options_.kernel == InputKernel::kDirac) return warn("An input does not take its two values equally often");
    // On two values the centred kernel is still s s' / 2, for the signs s less their mean m, over the root of 1 + m^2.
    for (auto column : inputs_.colwise()) {
      const double mean = column.mean();
      column = (column.array() - mean) / std::hypot(1.0, mean);
    }
  } else if (options_.centred) {
    Matrix means(p, inputs_.cols());
#pragma omp parallel for
    for (Index draw = 0; draw < p; ++draw) {
      for (Index i = 0; i < inputs_.cols(); ++i) means(draw, i) = 1 + kernel_column(i, draw, p).mean();
    }
    centring_ = means * means.colwise().mean().cwiseSqrt().cwiseInverse().asDiagonal();
  } else if (options_.kernel == InputKernel::kRbf) {
    warn("A plain RBF kernel does not decompose");
  } else if (std::any_of(columns.begin(), columns.end(),  // NOLINT(modernize-use-ranges)
                         [&](const auto& column) { return distance_from_uniform(column) > 2.5 * noise; })) {
    warn("An input is not uniform on [0, 1]");
  }
}

/// Returns k0 between one draw and the first `count` draws. Until `centring_` is set, k0 is the plain kernel minus 1.
Vector Hsic::kernel_column(Index input, Index draw, Index count) const {
  const auto others = inputs_.col(input).head(count).array();
  const double own = inputs_(draw, input);
  if (binary_) return others * (own / 2);
  Vector kernel;
  const ColumnKernel& chosen = kernels_[input];
  if (chosen.kernel == InputKernel::kDirac) {
    kernel = (others == own).cast<double>();
  } else if (chosen.kernel == InputKernel::kRbf) {
    kernel = (-0.5 * ((others - own) / chosen.width).square()).exp();
  } else {
    kernel = (others - 0.5) * (own - 0.5) + ((others - own).square() - (others - own).abs()) / 2 + (1 + 1.0 / 12);
  }
  if (centring_.size() == 0) return kernel.array() - 1;
  return kernel - centring_.col(input).head(count) * centring_(draw, input);
}

/// Sums visit(K, m) over the draws. Column i of K is input i's k0 between the draw and all draws up to it. m holds the
/// same entries of H L H, doubled off the diagonal because the matrices are symmetric.
template <class Visit>
Matrix Hsic::sum_over_pairs(Index rows, Index columns, std::span<const Index> inputs, const Visit& visit) const {
  // A fixed number of parts, added in order, gives the same sum on any number of threads.
  constexpr int kParts = 16;
  std::vector<Matrix> parts(kParts, Matrix::Zero(rows, columns));
  constexpr Index kDrawsBetweenInterrupts = 1024;
  for (Index first = 0; first < inputs_.rows(); first += kDrawsBetweenInterrupts) {
    allow_interrupt();
#pragma omp parallel for schedule(dynamic)
    for (int part = 0; part < kParts; ++part) {
      for (Index draw = first + part; draw < std::min(inputs_.rows(), first + kDrawsBetweenInterrupts);
           draw += kParts) {
        Vector m = 2 * output_kernel_->column(draw);
        m[draw] /= 2;
        Matrix K(draw + 1, std::ssize(inputs));
        for (Index i = 0; i < K.cols(); ++i) K.col(i) = kernel_column(inputs[i], draw, draw + 1);
        parts[part] += visit(K, m);
      }
    }
  }
  return std::accumulate(parts.begin(), parts.end(), Matrix(Matrix::Zero(rows, columns)));
}

Vector Hsic::effects() const {
  if (binary_) return output_kernel_->quadratic_forms(inputs_, Vector::Ones(inputs_.rows())) / 2;
  return sum_over_pairs(inputs_.cols(), 1, detail::indices_below(inputs_.cols()),
                        [](const Matrix& K, const Vector& m) { return Vector(K.transpose() * m); });
}

Matrix Hsic::interactions() const {
  const Index d = inputs_.cols();
  require_dense_size(d);
  Matrix result = Matrix::Zero(d, d);
  if (binary_) {
    for (Index i = 0; i + 1 < d; ++i) {
      allow_interrupt();
      result.row(i).tail(d - i - 1) = output_kernel_->quadratic_forms(inputs_.rightCols(d - i - 1), inputs_.col(i)) / 4;
    }
  } else {
    result = sum_over_pairs(d, d, detail::indices_below(d), [](const Matrix& K, const Vector& m) {
      return product(K, m.asDiagonal() * K, Transposed::kYes);
    });
  }
  result.diagonal().setZero();
  mirror_upper(result);
  return result;
}

/// Returns tr(K H L H) / (p - 1)^2, where K is the product of (constant + k0) over the subset.
double Hsic::of_subset(std::span<const Index> subset, double constant) const {
  require(std::ranges::all_of(subset, [&](Index i) { return i >= 0 && i < inputs_.cols(); }) &&
              std::set<Index>(subset.begin(), subset.end()).size() == subset.size(),
          "a subset must list different inputs, from 0 to {}.", inputs_.cols() - 1);
  if (binary_ && constant == 0) {
    Vector signs = Vector::Ones(inputs_.rows());
    for (const Index i : subset) signs.array() *= inputs_.col(i).array();
    return std::ldexp(output_kernel_->quadratic_forms(signs, Vector::Ones(signs.size()))[0],
                      -static_cast<int>(subset.size()));
  }
  return sum_over_pairs(1, 1, subset, [&](const Matrix& K, const Vector& m) {
    Vector weighted = m;
    for (Index i = 0; i < K.cols(); ++i) weighted.array() *= K.col(i).array() + constant;
    return Matrix::Constant(1, 1, weighted.sum());
  })(0, 0);
}

double Hsic::total(std::span<const Index> subset) const { return of_subset(subset, 1); }

double Hsic::term(std::span<const Index> subset) const { return of_subset(subset, 0); }

}  // namespace incompat
