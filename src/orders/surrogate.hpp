/// A cheap stand-in for the model, fitted to a pool: a smooth trend in the number of features kept, and kernel ridge
/// regression on what that leaves. The kernel falls by one factor for each feature on which two masks differ, and by
/// another with the gap between their sizes. Moving one feature therefore multiplies a mask's kernel values by known
/// numbers, and all its neighbours are predicted with one product.
#pragma once

#include "orders/pool.hpp"

namespace incompat::detail {

/// Outputs on the scale where they are closest to additive: the logit of a probability, and else themselves.
class Link {
 public:
  Link(const OrderPool& pool, Index column) : is_probability_(pool.lowest(column) >= 0 && pool.highest(column) <= 1) {}

  [[nodiscard]] double from_output(double output) const;
  [[nodiscard]] double to_output(double linked) const;

 private:
  bool is_probability_;
};

/// How quickly the kernel falls: by exp(-with_distance) between a mask and its complement, and by another
/// exp(-with_size) between the least and the largest size.
struct Falloff {
  double with_distance;
  double with_size;
};

class Surrogate {
 public:
  /// Of a pool with more than `most` masks, it is fitted to the latest and to those nearest to `focus`.
  Surrogate(const OrderPool& pool, const std::vector<BitRows>& focus, Index most, Falloff falloff);

  /// A mask is stood for by one term for each fitted mask. These are the terms of the empty or of the full one.
  [[nodiscard]] Vector terms_at_end(bool is_full, Index column) const;

  /// Column i multiplies a mask's terms when feature i is added to it, or is taken from it.
  [[nodiscard]] const Matrix& factors(bool adding) const { return adding ? adding_ : removing_; }

  /// The terms of a mask of this size are summed with these weights.
  [[nodiscard]] Vector weights_at(Index size) const { return by_sizes_.col(size)(sizes_); }

  /// That sum, for any mask.
  [[nodiscard]] double sum_at(Words mask, Index column) const;

  /// The output of a mask with this size and sum, moved by so many times the outputs' spread.
  [[nodiscard]] double output(Index size, double sum, Index column, double shift) const;

 private:
  struct Fit {
    Link link;
    Vector trend;  ///< by size
    double spread;
    Vector coefficients;
  };

  [[nodiscard]] Matrix kernel() const;

  Vector by_distance_;  ///< the kernel's two factors
  Matrix by_sizes_;
  BitRows masks_;  ///< that it is fitted to
  Order sizes_;
  Matrix adding_;
  Matrix removing_;
  std::vector<Fit> fits_;  ///< for each column of the outputs
};

/// The order that looks best for a goal, by a beam from each end. `daring` is the size of the noise on the outputs that
/// are not in the pool, which makes untried masks worth a try.
[[nodiscard]] Steps propose(const OrderPool& pool, const Surrogate& surrogate, const Goal& goal,
                            const std::optional<Steps>& best_so_far, double daring, Dice& dice);

/// Runs the masks of a proposed order on which its value depends most, and the others only if it may then still beat
/// `to_beat`. Returns the share of the former that were new, or nothing if the budget does not allow them.
std::optional<double> try_order(OrderPool& pool, const Surrogate& surrogate, const Goal& goal, const Steps& steps,
                                double to_beat);

}  // namespace incompat::detail
