#include "study/resampling.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>

#include "analysis/jackknife.hpp"
#include "forms/linalg.hpp"
#include "sampling/random.hpp"
#include "study/statistics.hpp"

namespace incompat::detail {
namespace {

constexpr Index kResamples = 1000;
constexpr std::size_t kMostSumsKept = 4096;

/// The counts become doubles for so many inputs at a time.
constexpr Index kInputsAtOnce = 256;

/// A bootstrap's percentiles are too close together with few inputs. This factor brings a mean's to Student's interval.
double widening_for(double inputs) {
  constexpr double kNormalReach = 1.959964;
  return std::sqrt(inputs / (inputs - 1)) * quantile(boost::math::students_t(inputs - 1), 0.975) / kNormalReach;
}

double nth_of(std::vector<double>& values, double fraction) {
  const auto place = values.begin() + std::lround(fraction * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace

Resampling::Resampling(Index inputs) {
  counts_.setZero(inputs > 1 ? 1 + kResamples : 1, inputs);
  counts_.row(0).setOnes();
  for (Index resample = 1; resample < counts_.rows(); ++resample) {
    Random random(hash_bytes("least set"), resample - 1);
    for (Index drawn = 0; drawn < inputs; ++drawn) ++counts_(resample, random.below(inputs));
  }
}

Matrix Resampling::new_sums(const Matrix& by_input) const {
  Matrix sums = Matrix::Zero(counts_.rows(), by_input.cols());
  for (Index first = 0; first < by_input.rows() && by_input.cols() > 0; first += kInputsAtOnce) {
    const Index inputs = std::min(kInputsAtOnce, by_input.rows() - first);
    const Matrix counts = counts_.middleCols(first, inputs).cast<double>();
    sums += product(counts, Matrix(by_input.middleRows(first, inputs)));
  }
  return sums;
}

Matrix Resampling::sums(const Matrix& by_input) {
  if (known_.size() > kMostSumsKept) known_.clear();
  std::vector<std::size_t> keys;
  std::vector<Index> unknown;
  for (Index i = 0; i < by_input.cols(); ++i) {
    keys.push_back(std::hash<std::string_view>()(bytes_of(by_input.col(i).data(), by_input.rows())));
    if (known_.try_emplace(keys.back()).second) unknown.push_back(i);
  }
  const Matrix found = new_sums(by_input(Eigen::placeholders::all, unknown));
  for (Index i = 0; i < found.cols(); ++i) known_[keys[unknown[i]]] = found.col(i);
  Matrix sums(counts_.rows(), by_input.cols());
  for (Index i = 0; i < sums.cols(); ++i) sums.col(i) = known_[keys[i]];
  return sums;
}

Statistics resampled_statistics(const Vector& resampled, std::vector<double> own, Index count) {
  const auto is_undefined = [](double value) { return !std::isfinite(value); };
  if (is_undefined(resampled[0])) return {};
  std::erase_if(own, is_undefined);
  // Inputs without a share of their own weigh next to nothing, so they do not make the interval surer.
  const auto informative = static_cast<double>(own.size());
  Statistics result = statistics_of(std::move(own));
  result.count = count;
  result.mean = resampled[0];
  result.low = result.high = std::nullopt;
  std::vector<double> values(resampled.begin() + 1, resampled.end());
  std::erase_if(values, is_undefined);
  if (informative < 2 || values.empty()) return result;
  const Estimate percentiles{resampled[0], std::min(resampled[0], nth_of(values, 0.025)),
                             std::max(resampled[0], nth_of(values, 0.975))};
  const Estimate interval = widened(percentiles, widening_for(informative));
  result.low = interval.low;
  result.high = interval.high;
  return result;
}

}  // namespace incompat::detail
