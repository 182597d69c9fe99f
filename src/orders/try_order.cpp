// Trying a proposed order at the least cost. Along most of a curve a probability lies near 0 or 1, where the
// surrogate's error hardly matters, so most orders can be turned down after their few other masks.
#include <algorithm>

#include "orders/surrogate.hpp"

namespace incompat::detail {
namespace {

/// About how far the surrogate errs, in units of the outputs' spread.
constexpr double kUsualError = 0.3;

/// The masks that are run first carry this fraction of the uncertainty about the order's value.
constexpr double kUncertaintyRunFirst = 0.7;

/// One term of an order's value.
struct Term {
  BitRows mask;
  Index column;
  double weight;
  double guess;
  double uncertainty;  ///< how far the surrogate's guess of the term may be off
};

std::vector<Term> terms_of(const SeenMasks& seen, const Surrogate& surrogate, const Goal& goal, const Steps& steps) {
  std::vector<Term> terms;
  for (const std::size_t s : goal.scores()) {
    const OrderScore& score = seen.space().scores()[s];
    const BitRows masks = seen.masks_of(steps, {s});
    Index row = 0;
    for (const double step_weight : score.weights) {
      if (step_weight == 0) continue;
      const double weight = goal.weights[static_cast<Index>(s)] * step_weight;
      if (row > 0 && std::ranges::equal(masks.words(row), masks.words(row - 1))) {
        terms.back().uncertainty *= std::abs(1 + weight / terms.back().weight);  // an inert step repeats a mask
        terms.back().weight += weight;
      } else {
        const double sum = surrogate.sum_at(masks.words(row), score.output);
        const Index size = size_of(masks.words(row));
        const auto at = [&](double shift) { return surrogate.output(size, sum, score.output, shift); };
        terms.push_back({masks.select(std::array{row}), score.output, weight, at(0),
                         std::abs(weight * (at(kUsualError) - at(-kUsualError)))});
      }
      ++row;
    }
  }
  return terms;
}

BitRows masks_in(std::span<const Term> terms, Index features) {
  BitRows masks(std::ssize(terms), features);
  for (Index row = 0; row < masks.rows(); ++row) std::ranges::copy(terms[row].mask.words(0), masks.words(row).begin());
  return masks;
}

}  // namespace

std::optional<double> try_order(SeenMasks& seen, const Surrogate& surrogate, const Goal& goal, const Steps& steps,
                                double to_beat) {
  std::vector<Term> terms = terms_of(seen, surrogate, goal, steps);
  std::ranges::stable_sort(terms, std::greater{}, &Term::uncertainty);
  double unsettled = 0;
  for (const Term& term : terms) unsettled += term.uncertainty;
  std::size_t first = 0;
  for (const double allowed = (1 - kUncertaintyRunFirst) * unsettled;
       first < terms.size() && (first == 0 || unsettled > allowed);) {
    unsettled -= terms[first++].uncertainty;
  }
  const std::optional<Index> fresh = seen.run(masks_in(std::span(terms).first(first), seen.space().active()));
  if (!fresh) return std::nullopt;

  double predicted_value = 0;
  for (const Term& term : terms) {
    const std::optional<double> known = seen.find_output(seen.keys().of(term.mask, 0), term.column);
    predicted_value += known ? term.weight * *known : term.weight * term.guess;
  }
  if (!(predicted_value <= to_beat)) seen.run(masks_in(terms, seen.space().active()));
  return static_cast<double>(*fresh) / static_cast<double>(std::max<std::size_t>(1, first));
}

}  // namespace incompat::detail
