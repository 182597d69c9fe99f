// Forms that keep their draws, and form files.
//
//     const incompat::Matrix G = incompat::Matrix::Random(200, 3);
//     const auto sampled = incompat::SampledForm::from_draws({.G = G, .y = G.col(0).cwiseAbs()});
//     incompat::write_form("metric.npz", sampled);
//     const incompat::Index draws = incompat::read_form("metric.npz").draws();  // 200
#pragma once

#include <filesystem>

#include "incompat/forms/bit_rows.hpp"
#include "incompat/forms/quadratic_form.hpp"

namespace incompat {

namespace detail {
class Sample;
}

/// The draws of a metric: Q(phi) = sum_i w_i |G_i phi - y_i|^2 / sum_i w_i, each G_i being `rows_per_draw` rows of G.
struct Draws {
  Matrix G;
  Vector y;
  Vector weights{};  ///< one for each draw; all 1 when empty
  Index rows_per_draw = 1;

  /// One label for each draw, equal for draws that share randomness. When empty, each draw's label is its position.
  std::vector<std::int64_t> groups{};
  double rounding = kFloat64;
};

/// A form with the draws behind it, from which its sampling error is estimated. A draw's label modulo 20 puts it in
/// one of 20 groups, which the jackknife leaves out in turn. A plain QuadraticForm converts to one without error.
class SampledForm {
 public:
  SampledForm(QuadraticForm exact);  // NOLINT(google-explicit-constructor): an exact form is a special case

  [[nodiscard]] static SampledForm from_draws(Draws draws);

  /// Scalar draws whose rows are zeros and ones.
  [[nodiscard]] static SampledForm from_masks(BitRows masks, Vector targets);

  [[nodiscard]] const QuadraticForm& form() const { return form_; }

  /// 0 for an exact form.
  [[nodiscard]] Index draws() const;

  /// Whether A is a sample mean too. Otherwise it is exact, and at most b and c are sampled.
  [[nodiscard]] bool has_sampled_matrix() const;

  /// Whether the draws are too few to fix the optimum: A was sampled from fewer than five rows for each feature, or the
  /// form is starved.
  [[nodiscard]] bool underdetermined() const;

  /// Whether too few of the draws count, however many there are: most rows are empty, or hardly any moved the model.
  [[nodiscard]] bool starved() const;

  /// The form of theta, for attributions limited to `offset + basis * theta`. It keeps the draws.
  [[nodiscard]] SampledForm restricted(const Matrix& basis, const Vector& offset = {}) const;

  /// Returns a copy that records a rounding error of about this size in each draw's target, as Probe::rounding gives
  /// it. A conflict that such errors could cause is then not detected.
  [[nodiscard]] SampledForm with_rounding(double error) const;

  /// For the library's own use.
  explicit SampledForm(std::shared_ptr<const detail::Sample> sample);
  [[nodiscard]] const detail::Sample* sample() const { return sample_.get(); }
  [[nodiscard]] SampledForm marked_starved() const;
  [[nodiscard]] bool is_marked_starved() const { return marked_starved_; }

 private:
  std::shared_ptr<const detail::Sample> sample_;
  QuadraticForm form_;
  bool marked_starved_ = false;
};

/// Sums and multiples act on each group of draws, so they keep the draws, and forms that share draws stay paired. The
/// result is as sure as its least sure term, whose number of draws it gives.
[[nodiscard]] SampledForm weighted_sum(std::span<const SampledForm> forms, const Vector& weights = {});
[[nodiscard]] SampledForm operator+(const SampledForm& first, const SampledForm& second);
[[nodiscard]] SampledForm operator*(double factor, const SampledForm& form);

/// Assembles a sampled form from draws that arrive one at a time, in memory that does not grow with them. It gives the
/// same intervals as from_draws.
class SampledFormBuilder {
 public:
  explicit SampledFormBuilder(Index dimension, double rounding = kFloat64);

  /// One draw of weight * |rows phi - targets|^2. `group` is its label, as in Draws, and by default its position.
  void add(const Matrix& rows, const Vector& targets, double weight = 1, std::optional<std::int64_t> group = {});
  void add(const Vector& row, double target, double weight = 1, std::optional<std::int64_t> group = {});

  [[nodiscard]] SampledForm build() const;

 private:
  std::vector<FormBuilder> groups_;
  Index draws_ = 0;
  Index rows_ = 0;
  Index idle_rows_ = 0;
};

/// Reads a .npz or .json file with A, b and c, or with rows G, targets y and optional weights w.
[[nodiscard]] SampledForm read_form(const std::filesystem::path& path, const std::string& encoding = {});

/// Writes a .npz file, atomically, with what the intervals need.
void write_form(const std::filesystem::path& path, const SampledForm& form);

}  // namespace incompat
