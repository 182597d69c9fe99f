// The step "other baseline". A search can exploit what a baseline looks like to the model, so the joint bests and the
// leading methods are scored again with the features removed in another way.
#include "games/road.hpp"
#include "games/tensor_game.hpp"
#include "probe/derived_probes.hpp"
#include "probe/other_game.hpp"
#include "scores/work.hpp"
#include "study/study.hpp"

namespace incompat::detail {
namespace {

/// Up to this many features a score is cheap. Every method is then scored, so that all inputs of a data set have the
/// same ones, and ties are averaged as in the run.
constexpr Index kFewFeatures = 64;

/// With more features, these many of the best methods are scored, and these many of the user's others.
constexpr Index kLeadingMethods = 2;
constexpr Index kUsersMethods = 3;

/// A baseline is the run's own again, or the input, if it is nearer to that than this fraction of the way between them.
constexpr double kSameBaseline = 0.01;

bool has_few_features(const Probe& probe) { return probe.features().count() <= kFewFeatures; }

/// A code has no neighbours and no zero. A table's means suit it only if they hold a code there, the commonest.
bool suits_entries(const Input& input, const std::string& baseline) {
  if (input.layout == Layout::kTokens) return false;
  if (input.discrete.empty()) return true;
  if (baseline != "mean" || input.column_means.size() != input.values.size()) return false;
  const Eigen::ArrayXd codes = input.column_means(input.discrete);
  return (codes == codes.floor() || codes.isNaN()).all();
}

/// Returns a baseline that is unlike the run's, or an empty text. It depends on the kind of input and not on its
/// values, so that a data set has only one.
std::string automatic_baseline(const Probe& probe, const Request& request) {
  if (request.other_removal) return request.other_removal->name;
  const TensorGame* tensor = tensor_of(probe.game());
  if (tensor == nullptr) return {};
  const Input& input = probe.input();
  const ProbeOptions& run = probe.options();
  const std::string own = run.baseline_values || !run.background.empty() ? "" : run.baseline;
  std::string chosen = "zero";
  if (const Geometry geometry(input); !geometry.is_plain()) {
    // The usual blur narrows with the image, and leaves a small one, such as a digit, as plain to the model as before.
    constexpr Index kSmallImage = 112;
    const bool is_small = geometry.is_image && std::max(geometry.height, geometry.width) < kSmallImage;
    if (!own.starts_with("blur") && !input.values.hasNaN()) chosen = is_small ? "blur:10" : "blur";
  } else if (own != "mean" && input.column_means.size() == input.values.size()) {
    chosen = "mean";
  }
  const bool is_own = chosen == "zero" && tensor->background().isZero(0);
  return !is_own && suits_entries(input, chosen) ? chosen : "";
}

bool is_other_removal(const Request& request, const std::string& baseline) {
  return request.other_removal && request.other_removal->name == baseline;
}

void require_baseline_suits(const Probe& probe, const std::string& baseline) {
  require(probe.abilities().entries,
          "a game says for itself what removing a feature means, so it has no other baseline. Leave [[other_baseline]] "
          "out.");
  require(suits_entries(probe.input(), baseline),
          "the input holds codes or words, which the baseline {} does not suit. Leave [[other_baseline]] out.",
          baseline);
  require(!baseline.starts_with("road") || can_be_imputed(probe.input()),
          "road fills in pixels, and the input is no image. Choose another [[other_baseline]].");
  concerning("the other baseline", [&] { static_cast<void>(probe_with_baseline(probe, baseline)); });
}

/// Returns the scores of the ranking that read the run's baseline. One that names its own is not among them.
std::vector<const ScoreChoice*> scores_on_baseline(const Probe& probe, const Request& request) {
  std::vector<const ScoreChoice*> found;
  for (const ScoreChoice& choice : request.scores) {
    const auto is_same = [&](const ScoreChoice* earlier) { return earlier->label == choice.label; };
    if (!may_read_baseline(choice) || std::ranges::any_of(found, is_same)) continue;
    try {
      Options options = choice.options;
      const RankingTerms terms = choice.entry->terms(probe, options);
      if (terms.baseline.empty() && terms.gains.size() == 0 && !terms.values) found.push_back(&choice);
    } catch (const Inapplicable&) {
      continue;  // the run says so where it scores the methods
    }
  }
  return found;
}

/// Returns the score with ties in one random order. The mean over tied orders would double a coarse map's passes.
ScoreChoice with_ties_broken(ScoreChoice choice) {
  ScoreKind kind = *choice.entry;
  kind.run = nullptr;
  kind.terms = [terms_of = std::move(kind.terms)](const Probe& probe, Options& options) {
    RankingTerms terms = terms_of(probe, options);
    terms.breaks_ties = true;
    return terms;
  };
  choice.entry = std::make_shared<const ScoreKind>(std::move(kind));
  return choice;
}

/// An attribution, with its scores under the run's baseline.
struct ToRescore {
  const Vector* attribution;
  Rescored result;
};

std::vector<ToRescore> bests_to_rescore(Probe& probe, const Tradeoffs& found,
                                        const std::vector<const ScoreChoice*>& scores) {
  std::vector<ToRescore> bests;
  const auto add = [&](const std::vector<std::string>& names, const Vector& best, const std::vector<double>& known) {
    Rescored result{name_of_best(names)};
    for (std::size_t i = 0; best.size() > 0 && i < names.size(); ++i) {
      const auto choice = std::ranges::find(scores, names[i], &ScoreChoice::label);
      if (choice == scores.end()) continue;
      result.scores.push_back(
          {names[i], known.empty() ? score(probe, **choice, {&best}).value.value_or(NAN) : known[i]});
    }
    if (!result.scores.empty()) bests.push_back({&best, std::move(result)});
  };
  const auto add_joint = [&](const Tradeoff& joint) {
    // By construction, the joint scores are a limit that the attribution may only approach.
    add(joint.scores, joint.attribution, joint.by_construction ? std::vector<double>() : joint.joint_scores);
  };
  for (const Ceiling& ceiling : found.ceilings) {
    if (scores.size() == 1) add({ceiling.score}, ceiling.attribution, {ceiling.best});
  }
  std::ranges::for_each(found.pairs, add_joint);
  if (found.all) add_joint(*found.all);
  return bests;
}

const Score& score_named(const MeasuredMethod& method, const std::string& name) {
  return std::ranges::find(method.scores, name, &NamedScore::name)->score;
}

/// Returns what orders the methods: the sum of their shares of the scores with room, and then, for want of such shares,
/// the number of times that they beat another method.
std::pair<double, Index> merit_of(const MeasuredMethod& method, const Measurements& measured,
                                  const std::vector<const ScoreChoice*>& scores) {
  double shares = 0;
  Index wins = 0;
  for (const ScoreChoice* choice : scores) {
    for (const Ceiling& ceiling : measured.tradeoffs.ceilings) {
      const auto share = std::ranges::find(ceiling.shares, method.name, &NamedValue::name);
      if (ceiling.score == choice->label && ceiling.has_room && share != ceiling.shares.end()) shares += share->value;
    }
    const Score& own = score_named(method, choice->label);
    wins += std::ranges::count_if(measured.methods, [&](const MeasuredMethod& other) {
      const double lead = own.value.value_or(NAN) - score_named(other, choice->label).value.value_or(NAN);
      return own.higher_is_better ? lead > 0 : lead < 0;
    });
  }
  return {shares, wins};
}

bool is_users_method(const MeasuredMethod& method, const Plan& plan) {
  const auto choice = std::ranges::find(plan.methods, method.name, &MethodChoice::label);
  return method.given || (choice != plan.methods.end() && !choice->entry->about.built_in);
}

/// Returns the methods that are scored again, the best first.
std::vector<ToRescore> methods_to_rescore(const Measurements& measured, const Plan& plan,
                                          const std::vector<const ScoreChoice*>& scores, bool takes_all) {
  std::vector<const MeasuredMethod*> ranked;
  for (const MeasuredMethod& method : measured.methods) {
    if (!method.control) ranked.push_back(&method);
  }
  std::ranges::stable_sort(ranked, std::greater{},
                           [&](const MeasuredMethod* method) { return merit_of(*method, measured, scores); });
  std::vector<ToRescore> chosen;
  for (const MeasuredMethod* method : ranked) {
    const Index places = kLeadingMethods + (is_users_method(*method, plan) ? kUsersMethods : 0);
    if (!takes_all && std::ssize(chosen) >= places) continue;
    Rescored result{method->name};
    for (const ScoreChoice* choice : scores) {
      if (const auto value = score_named(*method, choice->label).value)
        result.scores.push_back({choice->label, *value});
    }
    if (!result.scores.empty()) chosen.push_back({&method->attribution.values, std::move(result)});
  }
  return chosen;
}

/// Returns whether the other probe removes features as the run does, or not at all, so that it can show nothing new.
bool shows_nothing_new(const Probe& run, const Probe& other) {
  const TensorGame& own = *tensor_of(run.game());
  const Eigen::ArrayXd apart = (tensor_of(other.game())->baseline() - own.baseline()).array().abs();
  const double distance = apart.isNaN().select(0.0, apart).sum();
  return tensor_of(other.game())->distances().sum() <= kSameBaseline * own.distances().sum() ||
         (own.rows_per_mask() == 1 && distance <= kSameBaseline * own.distances().sum());
}

/// Attributions that rank alike have the same masks, so the probe's pool runs those once.
OtherBaseline rescore(Probe& other, const std::string& baseline, const std::vector<const ScoreChoice*>& scores,
                      std::vector<ToRescore> attributions) {
  OtherBaseline found{baseline};
  for (auto& [attribution, result] : attributions) {
    for (const NamedValue& own : result.scores) {
      const ScoreChoice& choice = **std::ranges::find(scores, own.name, &ScoreChoice::label);
      const Score again = score(other, has_few_features(other) ? choice : with_ties_broken(choice), {attribution});
      require(again.value.has_value(), "{} has no value under the other baseline: {}.", own.name, again.reason);
      result.other_scores.push_back({own.name, again.value.value_or(NAN)});
    }
    found.attributions.push_back(std::move(result));
  }
  return found;
}

}  // namespace

bool may_read_baseline(const ScoreChoice& score) {
  const ScoreKind& kind = *score.entry;
  return kind.terms && kind.family != Family::kLocalisation && (!kind.has_terms || kind.has_terms(score.options));
}

void plan_other_baseline(const Probe& probe, const Request& request, Plan& plan) {
  if (!request.checks_baseline()) return;
  const bool is_named = request.names_other_baseline();
  if (is_named && !is_other_removal(request, request.other_baseline))
    require_baseline_suits(probe, request.other_baseline);
  if (!scores_on_baseline(probe, request).empty()) {
    // Without a search there is no best to doubt.
    const bool has_bests = work_of_search(probe, request) > 0;
    plan.other_baseline = is_named ? request.other_baseline : has_bests ? automatic_baseline(probe, request) : "";
  } else if (is_named) {
    plan.remarks.push_back(
        {phrase("[[other_baseline]] has no effect, since no score of the ranking reads the run's "
                "baseline. Add one to [[scores]], such as deletion_auc.")});
  }
}

double work_of_other_baseline(const Probe& probe, const Request& request, const Plan& plan) {
  if (plan.other_baseline.empty()) return 0;
  Index methods = std::ssize(request.maps);
  Index users = methods;
  for (const MethodChoice& method : plan.methods) {
    if (method.entry->is_control) continue;
    ++methods;
    if (!method.entry->about.built_in) ++users;
  }
  if (!has_few_features(probe)) methods = std::min(methods, kLeadingMethods + std::min(users, kUsersMethods));
  // A score is in a pair with each other score, and in the set of all if that is no pair.
  const Index traded = std::ssize(request.traded);
  const Index bests = traded == 2 ? 1 : traded;
  double for_one = 0;
  for (const ScoreChoice* choice : scores_on_baseline(probe, request)) for_one += work_of(probe, *choice, nullptr);
  return std::min(for_one * static_cast<double>(methods + bests),
                  std::exp2(static_cast<double>(probe.features().count())));
}

void score_under_other_baseline(const Example& example, Probe& probe, const Request& request, const Plan& plan,
                                Tracker& tracker, Measurements& measured) {
  const std::string& baseline = plan.other_baseline;
  if (baseline.empty()) return;
  tracker.begin("other baseline", work_of_other_baseline(probe, request, plan));
  const std::vector<const ScoreChoice*> scores = scores_on_baseline(probe, request);
  std::vector<ToRescore> attributions = bests_to_rescore(probe, measured.tradeoffs, scores);
  std::ranges::move(methods_to_rescore(measured, plan, scores, has_few_features(probe)),
                    std::back_inserter(attributions));
  if (attributions.empty()) return;

  const bool is_named = request.names_other_baseline();
  const bool is_game = is_other_removal(request, baseline);
  measured.take_notices(probe);
  try {
    Probe other = is_game ? probe_on_game(probe, request.other_removal.value().game_for(example))
                          : probe_with_baseline(probe, baseline);
    if (is_named || is_game || !shows_nothing_new(probe, other))
      measured.other_baseline = rescore(other, baseline, scores, std::move(attributions));
  } catch (const InvalidInput& error) {
    if (is_named) throw error.after("under the other baseline, ");
    Phrase words = phrase("Nothing was scored under the other baseline, {}: ", baseline);
    words += error.cause();
    measured.remarks.push_back({std::move(words)});
  }
  // The user did not choose this baseline, and so is not warned of it.
  if (!is_named) measured.notices_taken = probe.notices().size();
}

}  // namespace incompat::detail
