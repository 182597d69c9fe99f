// OpenBLAS stands before LibTorch's MKL, so LibTorch's calls for a batch of matrix products would reach it too. Its
// version of them crashes on small matrices. These take their place, and make one product after another.

// NOLINTBEGIN(readability-identifier-naming): the names are BLAS's
extern "C" {
[[gnu::weak]] void cblas_sgemm(int, int, int, int, int, int, float, const float*, int, const float*, int, float, float*,
                               int);
[[gnu::weak]] void cblas_dgemm(int, int, int, int, int, int, double, const double*, int, const double*, int, double,
                               double*, int);
}

namespace incompat::detail {
namespace {

template <class Real, class Product>
void each_product(Product product, int layout, const int* transpose_a, const int* transpose_b, const int* m,
                  const int* n, const int* k, const Real* alpha, const Real** a, const int* lda, const Real** b,
                  const int* ldb, const Real* beta, Real** c, const int* ldc, int groups, const int* sizes) {
  for (int g = 0, i = 0; g < groups; ++g) {
    for (const int end = i + sizes[g]; i < end; ++i) {
      product(layout, transpose_a[g], transpose_b[g], m[g], n[g], k[g], alpha[g], a[i], lda[g], b[i], ldb[g], beta[g],
              c[i], ldc[g]);
    }
  }
}

}  // namespace
}  // namespace incompat::detail

extern "C" {
[[gnu::visibility("default")]] void cblas_sgemm_batch(int layout, const int* transpose_a, const int* transpose_b,
                                                      const int* m, const int* n, const int* k, const float* alpha,
                                                      const float** a, const int* lda, const float** b, const int* ldb,
                                                      const float* beta, float** c, const int* ldc, int groups,
                                                      const int* sizes) {
  incompat::detail::each_product(cblas_sgemm, layout, transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c,
                                 ldc, groups, sizes);
}

[[gnu::visibility("default")]] void cblas_dgemm_batch(int layout, const int* transpose_a, const int* transpose_b,
                                                      const int* m, const int* n, const int* k, const double* alpha,
                                                      const double** a, const int* lda, const double** b,
                                                      const int* ldb, const double* beta, double** c, const int* ldc,
                                                      int groups, const int* sizes) {
  incompat::detail::each_product(cblas_dgemm, layout, transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c,
                                 ldc, groups, sizes);
}
}
// NOLINTEND(readability-identifier-naming)
