// ContextCite (Cohen-Wang, Shah, Georgiev and Madry, 2024): a lasso of an answer's log-odds on random masks.
#include "methods/built_in.hpp"
#include "methods/lasso.hpp"

namespace incompat::detail {
namespace {

BitRows masks_to_cite(const Probe& probe, Options& options, const Cells& cells) {
  if (options.is("masks", "off")) {
    require(options.count("samples") * cells.count() <= limits::kArrayElements,
            "context_cite: {} draws of {} cells are past the limit on an array. Use fewer.", options.count("samples"),
            cells.count());
    BitRows kept(options.count("samples"), cells.count());
    for (Index i = 0; i < kept.rows(); ++i) Random(stream_for(probe, options), i).bernoulli(kept, i, 0.5);
    return kept;
  }
  const Rows given = masks_from_file(probe, options.text("masks"), cells);
  require((given.array() == 0 || given.array() == 1).all(), "{} must hold zeros and ones.", options.text("masks"));
  options.set("samples", given.rows());
  BitRows kept(given.rows(), given.cols());
  for (Index i = 0; i < given.rows(); ++i) {
    for (Index cell = 0; cell < given.cols(); ++cell) {
      if (given(i, cell) == 1) kept.set(i, cell);
    }
  }
  return kept;
}

/// A probability of exactly 1 counts as the nearest that a double can hold.
Vector log_odds_of(const Vector& log_probabilities) {
  require(log_probabilities.maxCoeff() <= 0,
          "context_cite: an output is {:.3g}, which is no log-probability. Use context_cite:outputs=as_given.",
          log_probabilities.maxCoeff());
  return log_probabilities.array() - (-log_probabilities.array().expm1()).max(kFloat64).log();
}

Attribution run_context_cite(Probe& probe, Options& options) {
  const Cells cells(probe, options);
  const Index d = cells.count();
  require(d <= limits::kDenseFeatures,
          "context_cite: {} cells are past the limit of {} on a dense regression. Use fewer.", d,
          limits::kDenseFeatures);
  const std::optional<Answer> answer = probe.game().answer();
  options.settle("outputs", answer ? "log_probabilities" : "as_given");
  const BitRows kept = masks_to_cite(probe, options, cells);
  Vector y = probe.values(kept, cells.features());
  if (outputs_are_flat(probe, options.name(), y)) return cells.attribution(Vector::Zero(d));
  if (options.is("outputs", "log_probabilities")) y = log_odds_of(y);

  // Centring takes care of the intercept, which is not penalised.
  Matrix G = kept.dense();
  G.rowwise() -= G.colwise().mean().eval();
  y.array() -= y.mean();
  const auto count = static_cast<double>(G.rows());
  Vector spreads = Vector::Ones(d);
  double penalty = options.number("lasso");
  if (options.is("scale", "standard")) {
    const Vector deviations = G.colwise().norm() / std::sqrt(count);
    spreads = (deviations.array() > 0).select(deviations, 1.0);
    G *= spreads.cwiseInverse().asDiagonal();
    penalty *= static_cast<double>(answer ? answer->tokens : 1);  // which equals a fit to the log-odds for each token
  }
  return cells.attribution(lasso(gram(G) / count, G.transpose() * y / count, penalty).cwiseQuotient(spreads));
}

}  // namespace

Method context_cite_method() {
  return {
      .about = {.name = "context_cite",
                .summary = "lasso of an answer's log-odds on masks that keep each source with chance 1/2",
                .options = Cells::options(
                    {count_option("samples", 64, "masks", 2),
                     number_option("lasso", 0.01, "the penalty on absolute values, as scikit-learn's alpha", 1e-12,
                                   1e30),
                     word_option("scale", {"none", "standard"},
                                 "standard is the authors' package: masks of unit variance, log-odds for each token"),
                     word_option("outputs", {"auto", "log_probabilities", "as_given"},
                                 "log-probabilities are turned into log-odds; auto does that for an answer"),
                     text_option("masks", "off", "a file of masks, in place of the draws", Option::Type::kFile),
                     seed_option()})},
      .work = work_of_samples,
      .run = run_context_cite};
}

}  // namespace incompat::detail
