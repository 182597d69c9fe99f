// NIST's Statistical Reference Datasets for linear least squares. INCOMPAT_NIST names the folder of their .dat files.
#include <fstream>
#include <sstream>

#include "support.hpp"

namespace incompat::test {
namespace {

struct Certified {
  std::vector<double> coefficients;
  double residual_squares = 0;
  std::vector<std::vector<double>> data;
};

Certified read_certified(const std::filesystem::path& path) {
  Certified set;
  std::ifstream file(path);
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    if (++number >= 61) {
      const std::vector<double> row{std::istream_iterator<double>(words), {}};
      if (!row.empty()) set.data.push_back(row);
      continue;
    }
    std::string first;
    double value = 0;
    if (!(words >> first >> value)) continue;
    if (first[0] == 'B' && std::isdigit(first.back()) != 0) set.coefficients.push_back(value);
    if (first == "Residual") words >> set.residual_squares;
  }
  return set;
}

}  // namespace

TEST_CASE("NIST's certified coefficients are reached") {
  const char* named = std::getenv("INCOMPAT_NIST");  // NOLINT(concurrency-mt-unsafe): there is one thread
  const std::filesystem::path folder = named != nullptr ? named : INCOMPAT_SOURCE_DIR "/../shared/cases/nist";
  if (!std::filesystem::exists(folder / "Norris.dat")) {
    MESSAGE("skipped: the files are absent");
    return;
  }
  const std::map<std::string, double> digits{{"Norris", 10},  {"Pontius", 10}, {"Longley", 10},
                                             {"Filip", 7},    {"Wampler1", 5}, {"Wampler2", 5},
                                             {"Wampler3", 5}, {"Wampler4", 5}, {"Wampler5", 5}};
  for (const auto& wanted : digits) {
    const Certified set = read_certified(folder / (wanted.first + ".dat"));
    Matrix G = Matrix::Ones(std::ssize(set.data), std::ssize(set.coefficients));
    Vector y(G.rows());
    for (Index i = 0; i < G.rows(); ++i) {
      const std::vector<double>& row = set.data[i];
      y[i] = row[0];
      for (Index k = 1; k < G.cols(); ++k) G(i, k) = row.size() > 2 ? row[k] : std::pow(row[1], k);
    }
    const auto form = QuadraticForm::from_rows(G, y);
    const Eigen::Map<const Vector> certified(set.coefficients.data(), G.cols());
    const double found = -std::log10((form.optimum() - certified).cwiseQuotient(certified).cwiseAbs().maxCoeff());
    MESSAGE(wanted.first << ": " << found << " digits");
    CHECK(found >= wanted.second);
    CHECK(std::abs(form.minimum() * static_cast<double>(y.size()) - set.residual_squares) <=
          1e-7 * set.residual_squares + 1e-25 * y.squaredNorm());
  }
}

}  // namespace incompat::test
