#include "forms/float_linalg.hpp"
#include "support.hpp"

namespace incompat::test {

TEST_CASE("the products of chosen columns equal Eigen's, at every size of the edge") {
  Random random(11, 0);
  for (const Index rows : {1, 15, 16, 50}) {
    for (Index columns = 1; columns <= 7; ++columns) {
      const Eigen::MatrixXf left = normal_matrix(random, rows, 9).cast<float>();
      const Eigen::MatrixXf right = normal_matrix(random, rows, columns).cast<float>();
      std::vector<Index> chosen = random.permutation(9);
      chosen.resize(columns);
      Eigen::MatrixXf found = Eigen::MatrixXf::Zero(9, columns);
      detail::column_products(left, chosen, right, found);
      Matrix expected = Matrix::Zero(9, columns);
      for (const Index i : chosen) expected.row(i) = left.col(i).cast<double>().transpose() * right.cast<double>();
      CHECK((found.cast<double>() - expected).cwiseAbs().maxCoeff() < 1e-4);
    }
  }
}

}  // namespace incompat::test
