// PGI and PGU: how far the output moves under noise on the features with the largest magnitudes, or on all the others.
#include <numbers>

#include "scores/built_in.hpp"

namespace incompat::detail {
namespace {

/// Returns whether an entry is binary: 0 or 1 in the input and in the background, with both values present.
bool is_binary_entry(const Probe& probe, Index entry) {
  const auto codes = background_of(probe).col(entry).array();
  const double own = probe.input().values[entry];
  return (own == 0 || own == 1) && (codes == 0 || codes == 1).all() && (codes != own).any();
}

/// Returns the mean absolute change in the output. All sets share their noise draws, so that their gaps compare fairly.
double mean_gap(Probe& probe, const Options& options, const Vector& is_noisy) {
  const Input& input = probe.input();
  const double sigma = options.number("sigma");
  const Vector scales = sigma * noise_units(probe, NoiseUnit::kOne).cwiseProduct(is_noisy);
  const double chance_to_flip = sigma * std::sqrt(2 / std::numbers::pi);
  const std::uint64_t stream = probe.stream(fmt::format("prediction_gap/{}", options.count("seed")));
  const auto fill = [&](Index draw, Eigen::Ref<Eigen::RowVectorXd> row) {
    Random random(stream, draw);
    row = input.values + scales.cwiseProduct(random.normals(scales.size()));
    for (const Index entry : input.discrete) {
      const bool flips = random.uniform() < chance_to_flip && is_noisy[entry] != 0;
      if (flips && is_binary_entry(probe, entry)) row[entry] = 1 - row[entry];
    }
  };
  const Reading reading = reading_in(options);
  const double at_input = output_at_input(probe, reading);
  return (values_at(probe, options.count("samples"), fill, reading).array() - at_input).abs().mean();
}

RankingTerms terms_for(const Probe& probe, const Options& options, bool on_the_rest) {
  need_noise(probe);
  const Index d = probe.features().count();
  const Index max_size =
      std::clamp<Index>(std::lround(std::ceil(options.number("fraction") * static_cast<double>(d))), 1, d);
  RankingTerms terms{.weights = Vector::Zero(d + 1),
                     .removes = on_the_rest,
                     .reading = reading_in(options),
                     .by_size = true,
                     .source = fmt::format("prediction gaps {}", options.settings()),
                     .passes_per_mask = options.count("samples")};
  terms.weights.segment(1, max_size).setOnes();
  terms.weights[1] = terms.weights[max_size] = 0.5;
  terms.weights /= terms.weights.sum();
  terms.values = [own = probe, options, source = terms.source](const BitRows& noisy) mutable {
    auto& known = remembered(own, source, [] { return std::map<std::vector<std::uint64_t>, double>(); });
    Vector gaps(noisy.rows());
    for (Index row = 0; row < gaps.size(); ++row) {
      const std::vector key(noisy.words(row).begin(), noisy.words(row).end());
      if (!known.contains(key)) {
        const Vector of_features = noisy.select(std::array{row}).dense().transpose();
        const double gap = of_features.isZero(0) ? 0 : mean_gap(own, options, own.features().to_entries(of_features));
        known[key] = gap;
      }
      gaps[row] = known.at(key);
    }
    return gaps;
  };
  return terms;
}

ScoreKind gap_score(std::string name, std::string summary, bool on_the_rest) {
  return {
      .about = {std::move(name),
                std::move(summary),
                {number_option("fraction", 0.25, "the largest top set; the score is the mean over sizes up to it", 1e-9,
                               1),
                 count_option("samples", 100, "draws for each set"),
                 number_option("sigma", 0.1, "of the normal noise", 0, 1e30), output_option(), seed_option()}},
      .higher_is_better = !on_the_rest,
      .terms = [on_the_rest](const Probe& probe, Options& options) { return terms_for(probe, options, on_the_rest); },
      .family = Family::kFaithfulness,
      .paper = "Dai et al., 2022; Agarwal et al., 2022"};
}

}  // namespace

std::vector<ScoreKind> prediction_gap_scores() {
  return {gap_score("prediction_gap_important", "the output's mean change under noise on the largest features (PGI)",
                    false),
          gap_score("prediction_gap_unimportant", "the same under noise on all the others (PGU)", true)};
}

}  // namespace incompat::detail
