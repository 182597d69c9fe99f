
#include "metrics/built_in.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

SampledForm run_sparsity(Probe& probe, Options& options) {
  const Vector size = settled_reference(probe, options).attribution(probe).cwiseAbs();
  const Index d = size.size();
  const auto active = static_cast<double>(probe.active(probe.features()).size());
  // The factor just under 1 keeps a product such as 0.2 * 15, which is slightly above 3 in binary, from rounding up.
  options.settle("k", static_cast<Index>(std::ceil(options.number("fraction") * active * (1 - 1e-12))));
  const Index k = options.count("k");
  require(k <= d, "sparsity: k is {}, and there are {} features. Use at most that.", k, d);
  Order order = descending_order(size);
  order.resize(k);
  Vector outside = Vector::Ones(d);
  outside(order).setZero();
  return structured_form({.diagonal = outside}, Vector::Zero(d), 0);
}

}  // namespace

Metric sparsity_metric() {
  Option fraction = unquoted(number_option("fraction", 0.2, "k as a share of the features that are not inert", 0, 1));
  fraction.replaced_by = {"k"};
  return {
      .about = {.name = "sparsity",
                .summary = "the squares outside a reference attribution's k largest features",
                .options = {reference_option(), fraction, count_option("k", "auto", "in place of the fraction", 0)}},
      .work = work_of_reference,
      .run = run_sparsity};
}

}  // namespace incompat::detail
