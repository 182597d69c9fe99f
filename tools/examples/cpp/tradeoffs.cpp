// Trade-offs on a callback, with an objective of your own. It needs no model and no tensor.
#include <incompat/tradeoffs/solve.hpp>
#include <iomanip>
#include <iostream>

namespace {

using incompat::Vector;

/// The callback: either eye is enough to recognise a cat, and the ear and the whiskers each help a little.
class Cat final : public incompat::Game {
 public:
  incompat::Index features() const override { return 4; }
  std::string identity() const override { return "two eyes, an ear and whiskers"; }
  incompat::Outputs play(const incompat::BitRows& kept) override {
    const incompat::Rows z = kept.dense();
    return {z.col(0).cwiseMax(z.col(1)) + 0.3 * z.col(2) + 0.2 * z.col(3)};
  }
};

/// An objective needs only a name, a direction and a score. This one is the cosine with a map of the whiskers.
class OnWhiskers final : public incompat::Objective {
 public:
  OnWhiskers() : Objective("on_whiskers", incompat::Better::kHigher) {}
  std::optional<double> score(incompat::Probe& /*probe*/, const Vector& attribution) const override {
    return attribution.normalized()[3];
  }
};

}  // namespace

int main() try {
  incompat::Probe probe(std::make_shared<Cat>());
  const incompat::Tradeoffs found =
      incompat::solve(probe, {incompat::objective(probe, "deletion_auc"), incompat::objective(probe, "insertion_auc"),
                              std::make_shared<OnWhiskers>()});

  std::cout << std::fixed << std::setprecision(2);
  for (const incompat::Ceiling& one : found.ceilings) {
    std::cout << one.score << ": best " << one.best << ", " << to_string(one.certainty) << '\n';
  }
  for (const incompat::Tradeoff& pair : found.pairs) {
    std::cout << pair.scores[0] << " and " << pair.scores[1] << ": " << to_string(pair.verdict) << ", joint share "
              << pair.joint_share.value() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
