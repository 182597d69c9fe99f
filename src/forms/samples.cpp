// The three kinds of sample: real rows, packed masks, and sums for a known matrix.
#include <numeric>

#include "forms/sample.hpp"
#include "forms/structure.hpp"
#include "forms/trivial_masks.hpp"
#include "io/npy.hpp"
#include "support/require.hpp"

namespace incompat {
namespace detail {
namespace {

class RowSample final : public Sample {
 public:
  RowSample(Draws draws, Facts facts, bool is_streamed)
      : Sample(std::move(facts)), draws_(std::move(draws)), is_streamed_(is_streamed) {}

  QuadraticForm form_from(GroupSet groups) const override {
    Order chosen;
    std::vector<double> weights;
    for (Index row = 0; row < draws_.y.size(); ++row) {
      const Index draw = row / draws_.rows_per_draw;
      if (!groups[group_of(draws_.groups[draw])]) continue;
      chosen.push_back(row);
      weights.push_back(draws_.weights[draw]);
    }
    // from_rows takes a mean over rows, and a draw's loss is their sum.
    const double lift = std::sqrt(static_cast<double>(draws_.rows_per_draw));
    return QuadraticForm::from_rows(lift * draws_.G(chosen, Eigen::placeholders::all), lift * draws_.y(chosen),
                                    Eigen::Map<const Vector>(weights.data(), std::ssize(weights)), draws_.rounding);
  }

  void store(FormArrays& arrays) const override {
    Array rows = Array::of_matrix(draws_.G);
    rows.shape = {draws_.weights.size(), draws_.rows_per_draw, draws_.G.cols()};
    Vector groups(draws_.weights.size());
    for (Index i = 0; i < groups.size(); ++i) groups[i] = group_of(draws_.groups[i]);
    arrays["draw_rows"] = encode_npy(rows);
    arrays["draw_targets"] = encode_npy(Array::of(draws_.y));
    arrays["draw_weights"] = encode_npy(Array::of(draws_.weights));
    arrays["draw_groups"] = encode_npy(Array::of(groups), Storage::kByte);
    arrays["draw_rounding"] = encode_npy(Array::of_number(draws_.rounding));
    if (!is_streamed_) return;
    const Eigen::Vector3<Index> counts(facts().draws, facts().rows, facts().idle_rows);
    arrays["streamed"] = encode_npy(Array::of(counts.cast<double>()));
  }

 private:
  Draws draws_;
  bool is_streamed_;
};

class MaskSample final : public Sample {
 public:
  MaskSample(BitRows masks, Vector targets, Facts facts)
      : Sample(std::move(facts)), masks_(std::move(masks)), targets_(std::move(targets)) {}

  QuadraticForm form_from(GroupSet groups) const override {
    const Order chosen = draws_in_groups(groups, masks_.rows());
    const BitRows masks = masks_.select(chosen);
    const Vector y = targets_(chosen);
    const auto n = static_cast<double>(y.size());
    const Index d = masks.columns();
    const Vector b = masks.transposed_times(y) / n;
    // The cheapest route that fits: G' G by counting bits, then QR in the span of a few rows, then products alone.
    if (d <= kSmallForm || 2 * y.size() >= d)
      return QuadraticForm::from_matrices(masks.gram() / n, b, y.squaredNorm() / n);
    if (y.size() * d <= kMostUnpacked) return QuadraticForm::from_rows(masks.dense(), y);
    StructuredMatrix A{.product = [masks, n](const Vector& x) { return masks.transposed_times(masks.times(x) / n); },
                       .product_diagonal = masks.transposed_times(Vector::Constant(y.size(), 1 / n))};
    return form_of(structured_curvature(std::move(A), d), b, y.squaredNorm() / n);
  }

  void store(FormArrays& arrays) const override {
    const Index width = (masks_.columns() + 7) / 8;
    Array packed{.shape = {masks_.rows(), width}, .values = Vector::Zero(masks_.rows() * width)};
    for (Index row = 0; row < masks_.rows(); ++row) {
      masks_.for_each_one(row, [&](Index column) { packed.values[row * width + column / 8] += 1 << (column % 8); });
    }
    arrays["draw_masks"] = encode_npy(packed, Storage::kByte);
    arrays["draw_targets"] = encode_npy(Array::of(targets_));
  }

 private:
  /// Masks with more entries than this stay packed, and are solved by iteration.
  static constexpr Index kMostUnpacked = Index{1} << 24;

  BitRows masks_;
  Vector targets_;
};

class SumSample final : public Sample {
 public:
  SumSample(std::shared_ptr<const Curvature> A, GroupSums sums)
      : Sample({.draws = static_cast<Index>(sums.counts.sum()),
                .rows = static_cast<Index>(sums.counts.sum()) * sums.rows_per_draw,
                .sampled_matrix = false,
                .group_weights = sums.counts,
                .group_squares = sums.squares,
                .tails = sums.tails}),
        A_(std::move(A)),
        sums_(std::move(sums)) {}

  QuadraticForm form_from(GroupSet groups) const override {
    Vector chosen(kGroups);
    for (int group = 0; group < kGroups; ++group) chosen[group] = groups[group] ? 1 : 0;
    const double n = sums_.counts.dot(chosen);
    Vector b = sums_.cross * chosen / n;
    if (sums_.mean_row.size() > 0 && n > 1) {
      const double mean_target = sums_.targets.dot(chosen) / n;
      b = mean_target * sums_.mean_row + (n * b - mean_target * (sums_.rows * chosen)) / (n - 1);
    }
    return form_of(A_, std::move(b), sums_.squares.dot(chosen) / n);
  }

  void store(FormArrays& arrays) const override {
    arrays["rows_per_draw"] = encode_npy(Array::of_number(static_cast<double>(sums_.rows_per_draw)));
    arrays["group_counts"] = encode_npy(Array::of(sums_.counts));
    arrays["group_cross"] = encode_npy(Array::of_matrix(sums_.cross.transpose()));
    arrays["group_squares"] = encode_npy(Array::of(sums_.squares));
    if (sums_.tails != Tails::kLight) arrays["tails"] = encode_npy(Array::of_number(static_cast<int>(sums_.tails)));
    if (sums_.mean_row.size() == 0) return;
    arrays["mean_row"] = encode_npy(Array::of(sums_.mean_row));
    arrays["group_rows"] = encode_npy(Array::of_matrix(sums_.rows.transpose()));
    arrays["group_targets"] = encode_npy(Array::of(sums_.targets));
  }

 private:
  std::shared_ptr<const Curvature> A_;
  GroupSums sums_;
};

}  // namespace

GroupSums::GroupSums(Index dimension, Vector known_mean_row)
    : counts(Vector::Zero(kGroups)),
      cross(Matrix::Zero(dimension, kGroups)),
      squares(Vector::Zero(kGroups)),
      mean_row(std::move(known_mean_row)),
      rows(Matrix::Zero(mean_row.size(), kGroups)),
      targets(Vector::Zero(kGroups)) {}

Index GroupSums::count(Index label, double target) {
  const Index group = group_of(label);
  counts[group] += 1;
  squares[group] += target * target;
  targets[group] += target;
  return group;
}

SampledForm with_known_matrix(std::shared_ptr<const Curvature> A, GroupSums sums) {
  return SampledForm(std::make_shared<SumSample>(std::move(A), std::move(sums)));
}

}  // namespace detail

using detail::require;

SampledForm SampledForm::from_draws(Draws draws) { return detail::form_of_draws(std::move(draws), std::nullopt); }

SampledForm detail::form_of_draws(Draws draws, std::optional<StreamCounts> streamed) {
  require(draws.G.rows() == draws.y.size(), "G has {} rows, but y has {} targets. Their sizes must agree.{}",
          draws.G.rows(), draws.y.size(), draws.G.cols() == draws.y.size() ? " Put one draw in each row of G." : "");
  require(draws.G.size() > 0 && draws.rows_per_draw > 0 && draws.y.size() % draws.rows_per_draw == 0,
          "G is {} × {}, which is not one or more draws of {} rows.", draws.G.rows(), draws.G.cols(),
          draws.rows_per_draw);
  detail::Sample::Facts facts{.draws = draws.y.size() / draws.rows_per_draw};
  if (draws.weights.size() == 0) draws.weights = Vector::Ones(facts.draws);
  if (draws.groups.empty()) {
    draws.groups.resize(facts.draws);
    std::iota(draws.groups.begin(), draws.groups.end(), 0);
  }
  require(draws.weights.size() == facts.draws && std::ssize(draws.groups) == facts.draws,
          "there are {} draws, {} weights and {} group labels. Give one of each for each draw.", facts.draws,
          draws.weights.size(), draws.groups.size());
  for (Index i = 0; i < facts.draws; ++i) {
    if (draws.weights[i] == 0) continue;
    const int group = detail::group_of(draws.groups[i]);
    const Index first = i * draws.rows_per_draw;
    facts.group_weights[group] += draws.weights[i];
    facts.group_squares[group] += draws.weights[i] * draws.y.segment(first, draws.rows_per_draw).squaredNorm();
    facts.rows += draws.rows_per_draw;
    facts.idle_rows += (draws.G.middleRows(first, draws.rows_per_draw).array() == 0).rowwise().all().count();
  }
  if (streamed) {
    facts.draws = streamed->draws;
    facts.rows = streamed->rows;
    facts.idle_rows = streamed->idle_rows;
  }
  return SampledForm(std::make_shared<RowSample>(std::move(draws), std::move(facts), streamed.has_value()));
}

SampledForm SampledForm::from_masks(BitRows masks, Vector targets) {
  require(masks.rows() == targets.size() && masks.rows() > 0 && masks.columns() > 0,
          "there are {} masks of {} features and {} targets. Give one target for each mask.", masks.rows(),
          masks.columns(), targets.size());
  detail::Sample::Facts facts = detail::facts_of_targets(targets, /*sampled_matrix=*/true);
  // Where every mask is full, that is the metric: it sees the attribution's total alone.
  const detail::TrivialMasks trivial = detail::count_trivial(masks);
  facts.idle_rows = trivial.full == facts.rows ? 0 : trivial.most();
  return SampledForm(std::make_shared<detail::MaskSample>(std::move(masks), std::move(targets), std::move(facts)));
}

}  // namespace incompat
