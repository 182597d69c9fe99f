#include "analysis/split.hpp"

namespace incompat::detail {

std::vector<Band> bands_of(const Split& split, double resolution, std::optional<Index> most_pictured) {
  std::vector<Band> bands;
  if (!split.has_true_modes()) return bands;
  const Vector& a = split.a();
  const Vector& e = split.e();
  const Vector contributions = split.contributions();
  double last = -std::numeric_limits<double>::infinity();
  for (Index k = 0; k < a.size(); ++k) {
    if (a[k] == 0 || e[k] == 0) continue;
    const double mu = a[k] / (a[k] + e[k]);
    const double position = std::log(a[k] / e[k]);
    if (bands.empty() || position - last > resolution) bands.push_back({.mu_low = mu, .first_mode = k});
    last = position;
    Band& band = bands.back();
    band.mu_high = mu;
    band.modes = k + 1 - band.first_mode;
    band.contribution += contributions[k];
  }

  const bool are_many = most_pictured && std::ssize(bands) > *most_pictured;
  const double least_contribution = are_many ? contributions.sum() / static_cast<double>(*most_pictured) : 0;
  std::vector<Band*> pictured;
  for (Band& band : bands) {
    if (band.contribution >= least_contribution) pictured.push_back(&band);
  }
  Matrix parts = Matrix::Zero(split.x().size(), std::ssize(pictured));
  for (Index i = 0; i < parts.cols(); ++i) {
    const Band& band = *pictured[i];
    parts.col(i).segment(band.first_mode, band.modes) = split.x().segment(band.first_mode, band.modes);
  }
  const Matrix pictures = split.vectors(parts);
  for (Index i = 0; i < parts.cols(); ++i) pictured[i]->picture = pictures.col(i);
  return bands;
}

}  // namespace incompat::detail
