#include "forms/linalg.hpp"

#include <fmt/format.h>

#include <complex>
#include <numeric>
#include <stdexcept>

#include "forms/float_linalg.hpp"
#include "support/threads.hpp"

#define lapack_complex_float std::complex<float>    // NOLINT(readability-identifier-naming): LAPACKE's name
#define lapack_complex_double std::complex<double>  // NOLINT(readability-identifier-naming)
#include <cblas.h>
#include <lapacke.h>

namespace incompat::detail {
namespace {

constexpr int kLayout = LAPACK_COL_MAJOR;

/// A smaller matrix lies in the cache, where Eigen multiplies it by a vector as quickly.
constexpr Index kWorthBlas = 1 << 16;

int narrow(Index size) { return static_cast<int>(size); }

template <class M>
int stride_of(const M& matrix) {
  return narrow(std::max<Index>(1, matrix.outerStride()));
}

auto blas_flag(Transposed transposed) { return transposed == Transposed::kYes ? CblasTrans : CblasNoTrans; }

void check(int status, const char* routine) {
  if (status == LAPACK_WORK_MEMORY_ERROR) throw std::bad_alloc();
  if (status != 0) throw std::runtime_error(fmt::format("LAPACK's {} failed with status {}", routine, status));
}

Order from_pivots(const std::vector<lapack_int>& pivots) {
  Order order(pivots.begin(), pivots.end());
  for (Index& position : order) --position;
  return order;
}

}  // namespace

Matrix product(const MatrixView& left, const MatrixView& right, Transposed of_left, Transposed of_right) {
  const Index inner = of_left == Transposed::kYes ? left.rows() : left.cols();
  Matrix result = Matrix::Zero(of_left == Transposed::kYes ? left.cols() : left.rows(),
                               of_right == Transposed::kYes ? right.rows() : right.cols());
  if (result.size() == 0 || inner == 0) return result;
  const BlasScope scope(result.size() * inner);
  cblas_dgemm(CblasColMajor, blas_flag(of_left), blas_flag(of_right), narrow(result.rows()), narrow(result.cols()),
              narrow(inner), 1, left.data(), stride_of(left), right.data(), stride_of(right), 1, result.data(),
              stride_of(result));
  return result;
}

Vector times(const MatrixView& M, const Vector& x, Transposed transposed) {
  if (M.size() < kWorthBlas) return transposed == Transposed::kYes ? Vector(M.transpose() * x) : Vector(M * x);
  Vector result = Vector::Zero(transposed == Transposed::kYes ? M.cols() : M.rows());
  const BlasScope scope(M.size() * BlasScope::kForVector);
  cblas_dgemv(CblasColMajor, blas_flag(transposed), narrow(M.rows()), narrow(M.cols()), 1, M.data(), stride_of(M),
              x.data(), 1, 1, result.data(), 1);
  return result;
}

Vector upper_times(const MatrixView& T, Vector x, Transposed transposed) {
  if (T.size() < kWorthBlas || T.rows() != T.cols()) return times(T, x, transposed);
  const BlasScope scope(T.size() / 2 * BlasScope::kForVector);
  cblas_dtrmv(CblasColMajor, CblasUpper, blas_flag(transposed), CblasNonUnit, narrow(x.size()), T.data(), stride_of(T),
              x.data(), 1);
  return x;
}

void mirror_upper(Matrix& M) {
  // In tiles, since a plain transpose of a large matrix misses the cache on every entry.
  constexpr Index kTile = 32;
  for (Index first = 0; first < M.rows(); first += kTile) {
    for (Index row = first + 1; row < M.rows(); ++row) {
      for (Index column = first; column < std::min(row, first + kTile); ++column) M(row, column) = M(column, row);
    }
  }
}

Matrix in_columns(const Eigen::Ref<const Rows>& M) {
  constexpr Index kTile = 8;  // more rows would fight over one cache set
  Matrix result(M.rows(), M.cols());
  for (Index first = 0; first < M.cols(); first += kTile) {
    const Index width = std::min(kTile, M.cols() - first);
    for (Index row = 0; row < M.rows(); ++row) result.row(row).segment(first, width) = M.row(row).segment(first, width);
  }
  return result;
}

Matrix gram(const MatrixView& M) {
  Matrix result = Matrix::Zero(M.cols(), M.cols());
  if (M.size() == 0) return result;
  const BlasScope scope(M.size() * M.cols() / 2);
  cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, narrow(M.cols()), narrow(M.rows()), 1, M.data(), stride_of(M), 1,
              result.data(), stride_of(result));
  mirror_upper(result);
  return result;
}

Vector solve_upper(const MatrixView& T, Vector x, Transposed transposed) {
  if (x.size() == 0) return x;
  const BlasScope scope(T.size() / 2 * BlasScope::kForVector);
  cblas_dtrsv(CblasColMajor, CblasUpper, blas_flag(transposed), CblasNonUnit, narrow(x.size()), T.data(), stride_of(T),
              x.data(), 1);
  return x;
}

Matrix solve_upper_for_all(const MatrixView& T, Matrix X) {
  if (X.size() == 0) return X;
  const BlasScope scope(T.size() * X.cols() / 2);
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, narrow(X.rows()), narrow(X.cols()), 1,
              T.data(), stride_of(T), X.data(), stride_of(X));
  return X;
}

PivotedCholesky pivoted_cholesky(Matrix A, double cutoff) {
  const BlasScope scope(A.size() * A.rows() / 6);
  std::vector<lapack_int> pivots(A.rows());
  std::iota(pivots.begin(), pivots.end(), 1);
  lapack_int rank = 0;
  // LAPACK does not compare its first pivot with the cut-off.
  if (A.size() > 0 && A.diagonal().maxCoeff() > cutoff) {
    const int status =
        LAPACKE_dpstrf(kLayout, 'U', narrow(A.rows()), A.data(), stride_of(A), pivots.data(), &rank, cutoff);
    check(std::min(status, 0), "dpstrf");
  }
  if (rank < A.rows()) A = A.topRows(rank).eval();
  A.triangularView<Eigen::StrictlyLower>().setZero();
  return {std::move(A), from_pivots(pivots)};
}

Matrix cholesky(Matrix A) {
  const BlasScope scope(A.size() * A.rows() / 6);
  check(LAPACKE_dpotrf_work(kLayout, 'U', narrow(A.rows()), A.data(), stride_of(A)), "dpotrf");
  return A;
}

/// With the new columns (B, C), the factor gains (T'^-1 B) above the factor of what that leaves of C.
bool GrowingCholesky::grow(Index count) {
  if (count == 0) return true;
  const BlasScope scope((size_ + count) * (size_ + count) * count / 2);
  const int stride = stride_of(factor_);
  float* above = &factor_(0, size_);
  float* corner = &factor_(size_, size_);
  if (size_ > 0) {
    cblas_strsm(CblasColMajor, CblasLeft, CblasUpper, CblasTrans, CblasNonUnit, narrow(size_), narrow(count), 1,
                factor_.data(), stride, above, stride);
    cblas_ssyrk(CblasColMajor, CblasUpper, CblasTrans, narrow(count), narrow(size_), -1, above, stride, 1, corner,
                stride);
  }
  if (LAPACKE_spotrf_work(kLayout, 'U', narrow(count), corner, stride) != 0) return false;
  size_ += count;
  return true;
}

FloatVector GrowingCholesky::solve(FloatVector x) const {
  const BlasScope scope(size_ * size_ * BlasScope::kForVector);
  for (const auto flag : {CblasTrans, CblasNoTrans})
    cblas_strsv(CblasColMajor, CblasUpper, flag, CblasNonUnit, narrow(size_), factor_.data(), stride_of(factor_),
                x.data(), 1);
  return x;
}

std::optional<Matrix> cholesky_if_clearly_definite(Matrix A, double least_eigenvalue) {
  const BlasScope scope(A.size() * A.rows() / 6);
  const int size = narrow(A.rows());
  if (LAPACKE_dpotrf_work(kLayout, 'U', size, A.data(), size) != 0) return std::nullopt;
  double estimate = 0;  // of 1 / |A^-1|
  if (LAPACKE_dpocon(kLayout, 'U', size, A.data(), size, 1, &estimate) != 0 || !(estimate > least_eigenvalue)) {
    return std::nullopt;
  }
  A.triangularView<Eigen::StrictlyLower>().setZero();
  return A;
}

Qr::Qr(Matrix M, Pivoting pivoting) : packed_(std::move(M)), tau_(std::min(packed_.rows(), packed_.cols())) {
  const BlasScope scope(2 * packed_.size() * size());
  const int rows = narrow(packed_.rows());
  const int columns = narrow(packed_.cols());
  std::vector<lapack_int> pivots(columns, 0);
  if (pivoting == Pivoting::kColumns && size() > 0) {
    check(LAPACKE_dgeqp3(kLayout, rows, columns, packed_.data(), rows, pivots.data(), tau_.data()), "dgeqp3");
  } else {
    std::iota(pivots.begin(), pivots.end(), 1);
    if (size() > 0) check(LAPACKE_dgeqrf(kLayout, rows, columns, packed_.data(), rows, tau_.data()), "dgeqrf");
  }
  order_ = from_pivots(pivots);
}

Matrix Qr::R(Index rows) const { return packed_.topRows(rows).triangularView<Eigen::Upper>(); }

Matrix Qr::Q(Index columns) const {
  Matrix Q = packed_.leftCols(columns);
  if (columns == 0) return Q;
  const BlasScope scope(2 * Q.size() * columns);
  check(
      LAPACKE_dorgqr(kLayout, narrow(Q.rows()), narrow(columns), narrow(columns), Q.data(), stride_of(Q), tau_.data()),
      "dorgqr");
  return Q;
}

Vector Qr::apply(Vector x, Transposed transposed) const {
  for (Index step = 0; step < size(); ++step) {
    const Index k = transposed == Transposed::kYes ? step : size() - 1 - step;
    const auto below = packed_.col(k).tail(x.size() - k - 1);
    const double amount = tau_[k] * (x[k] + below.dot(x.tail(below.size())));
    x[k] -= amount;
    x.tail(below.size()) -= amount * below;
  }
  return x;
}

Matrix congruence(Matrix A, const MatrixView& T) {
  if (A.size() == 0) return A;
  const BlasScope scope(A.size() * A.rows());
  check(LAPACKE_dsygst_work(kLayout, 1, 'U', narrow(A.rows()), A.data(), stride_of(A), T.data(), stride_of(T)),
        "dsygst");
  return A;
}

Matrix congruence_of_root(const Matrix& R, const Matrix& T) {
  // R T^-1 is upper triangular, so each block of its rows starts at the diagonal, and meets only the corner beyond.
  constexpr Index kBlock = 256;
  const Index d = R.rows();
  Matrix result = Matrix::Zero(d, d);
  const BlasScope scope(R.size() * d / 3);
  for (Index first = 0; first < d; first += kBlock) {
    Matrix rows = R.block(first, first, std::min(kBlock, d - first), d - first);
    cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, narrow(rows.rows()),
                narrow(rows.cols()), 1, &T(first, first), stride_of(T), rows.data(), stride_of(rows));
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, narrow(rows.cols()), narrow(rows.rows()), 1, rows.data(),
                stride_of(rows), 1, &result(first, first), stride_of(result));
  }
  return result;
}

SymmetricEigen::SymmetricEigen(Matrix M)
    : reflections_(std::move(M)), tau_(reflections_.rows()), values_(tau_.size()), vectors_(tau_.size(), tau_.size()) {
  const int size = narrow(values_.size());
  if (size == 0) return;
  const BlasScope scope(4 * reflections_.size() * size);
  Vector beside(size);
  check(LAPACKE_dsytrd(kLayout, 'U', size, reflections_.data(), size, values_.data(), beside.data(), tau_.data()),
        "dsytrd");
  check(LAPACKE_dstedc(kLayout, 'I', size, values_.data(), beside.data(), vectors_.data(), size), "dstedc");
}

Vector SymmetricEigen::reflect(Vector x, Transposed transposed) const {
  const Index count = x.size() - 1;
  for (Index step = 0; step < count; ++step) {
    const Index k = transposed == Transposed::kYes ? count - 1 - step : step;
    const auto above = reflections_.col(k + 1).head(k);
    const double amount = tau_[k] * (x[k] + above.dot(x.head(k)));
    x[k] -= amount;
    x.head(k) -= amount * above;
  }
  return x;
}

Vector SymmetricEigen::apply(const Vector& x, Transposed transposed) const {
  if (transposed == Transposed::kYes) return times(vectors_, reflect(x, transposed), transposed);
  return reflect(times(vectors_, x), transposed);
}

Matrix SymmetricEigen::apply_to_all(const Matrix& X) const {
  Matrix result = product(vectors_, X);
  if (result.size() == 0) return result;
  const int size = narrow(result.rows());
  const BlasScope scope(reflections_.size() * X.cols());
  check(LAPACKE_dormtr(kLayout, 'L', 'U', 'N', size, narrow(result.cols()), reflections_.data(), size, tau_.data(),
                       result.data(), size),
        "dormtr");
  return result;
}

RightSingular right_singular(Matrix M) {
  const int rows = narrow(M.rows());
  const int columns = narrow(M.cols());
  RightSingular result{Vector::Zero(columns), Matrix::Identity(columns, columns),
                       Matrix(rows, std::min(rows, columns))};
  if (M.size() == 0) return result;
  const BlasScope scope(8 * M.size() * std::min(rows, columns));
  Matrix& left = result.left;
  Matrix spare = M;
  if (LAPACKE_dgesdd(kLayout, rows < columns ? 'A' : 'S', rows, columns, M.data(), rows, result.values.data(),
                     left.data(), rows, result.vectors.data(), columns) != 0) {
    // Divide and conquer fails on rare matrices that the slower QR iteration handles.
    Vector unconverged(left.cols());
    check(LAPACKE_dgesvd(kLayout, 'S', 'A', rows, columns, spare.data(), rows, result.values.data(), left.data(), rows,
                         result.vectors.data(), columns, unconverged.data()),
          "dgesvd");
  }
  result.vectors.transposeInPlace();
  return result;
}

}  // namespace incompat::detail
