#include "tradeoffs/leagues.hpp"

#include <numeric>

#include "games/removal.hpp"

namespace incompat::detail {
namespace {

/// The surrogate's arithmetic should stay small beside the model's, for which the input's size stands in: a model of
/// this many entries or more gets the largest fit.
constexpr double kLargeInput = 30'000;

/// A score that takes many passes for each mask still gets so many masks, without which it would have no floor.
constexpr Index kLeastCostlyMasks = 128;

/// The pool keeps an enumeration of up to so many masks, if a second solver will want it.
constexpr Index kMostKept = 1 << 16;

/// Linking masks into paths takes the square of their number in time, and more than these add nothing to a search.
BitRows latest_of(const BitRows& masks) {
  constexpr Index kMostKnown = 16384;
  Order rows(std::min(masks.rows(), kMostKnown));
  std::iota(rows.begin(), rows.end(), masks.rows() - std::ssize(rows));
  return masks.select(rows);
}

/// The cell of the usual grid in which each of an image's features lies, or starts.
Order usual_cells_of(const Probe& probe, const Features& features) {
  if (!probe.abilities().image) return {};
  const Features cells = Features::grid(probe.input(), kUsualGrid);
  Order groups(features.count());
  for (std::size_t entry = features.owner().size(); entry-- > 0;)
    groups[features.owner()[entry]] = cells.owner()[entry];
  return groups;
}

OrderOptions options_of_search(const Probe& probe, const League& league, Index passes) {
  const Index each = league.game().terms().passes_per_mask;
  OrderOptions options{.passes = each > 2 ? std::max(passes / each, kLeastCostlyMasks) : passes / each,
                       .known = latest_of(league.game().masks_run()),
                       .seed = probe.stream("search"),
                       .effort = std::min(1.0, static_cast<double>(probe.features().owner().size()) / kLargeInput)};
  if (std::ssize(league.shapes().active()) > kMostMovedSingly)
    options.groups = usual_cells_of(probe, league.game().cells());
  return options;
}

std::vector<std::vector<League::Member>> by_game(const std::vector<League::Member>& members) {
  std::vector<std::vector<League::Member>> groups;
  for (const League::Member& member : members) {
    const auto alike =
        std::ranges::find(groups, member.game->key(), [](const auto& group) { return group[0].game->key(); });
    (alike == groups.end() ? groups.emplace_back() : *alike).push_back(member);
  }
  return groups;
}

}  // namespace

Leagues::Leagues(Probe& probe, const std::vector<League::Member>& members, const Search& search, Index kept_back)
    : budget_(search.passes) {
  const std::optional<Index> most = search.exact ? std::nullopt : std::optional(search.passes);
  std::vector<League::Member> joinable;
  Index joinable_leagues = 0;
  for (const std::vector<League::Member>& group : by_game(members)) {
    const RankingTerms& terms = apart_.emplace_back(group).game().terms();
    if (terms.cells || terms.averages || terms.by_size) continue;
    joinable.insert(joinable.end(), group.begin(), group.end());
    ++joinable_leagues;
  }
  std::optional<Index> joint_masks;
  if (joinable_leagues > 1)
    joint_masks = League(joinable).masks_to_enumerate(most.value_or(Index{1} << kMostEnumerated));
  const bool keeps = joint_masks && *joint_masks <= kMostKept;

  Index left = search.passes - kept_back;
  Index searched_scores = 0;
  std::vector<League*> searching;
  for (League& league : apart_) {
    const std::optional<Index> masks = league.game().is_additive() ? 0 : league.masks_to_enumerate(most);
    if (masks) {
      league.make_solver({.passes = std::nullopt, .seed = probe.stream("search")}, keeps);
      left -= std::min(*masks, left / 2);
    } else {
      searching.push_back(&league);
      searched_scores += std::ssize(league.members());
    }
  }
  for (League* league : searching) {
    league->make_solver(options_of_search(probe, *league, left * std::ssize(league->members()) / searched_scores),
                        false);
  }
  if (joint_masks) together_.emplace(std::move(joinable)).make_solver({.passes = std::nullopt}, keeps);
}

const League& Leagues::own(std::size_t axis) const {
  return *std::ranges::find_if(apart_, [&](const League& league) { return league.has(axis); });
}

const League* Leagues::of_all(const Axes& axes) const {
  const auto has_all = [&](const League& league) {
    return std::ranges::all_of(axes, [&](std::size_t axis) { return league.has(axis); });
  };
  if (const auto found = std::ranges::find_if(apart_, has_all); found != apart_.end()) return &*found;
  return together_ && has_all(*together_) ? &*together_ : nullptr;
}

const League* Leagues::plain() const {
  const auto found = std::ranges::find_if(apart_, [](const League& league) { return league.game().is_plain(); });
  return found == apart_.end() ? nullptr : &*found;
}

Index Leagues::passes() const {
  Index sum = 0;
  for (const League& league : apart_) sum += league.passes();
  return sum;
}

void Leagues::adopt(const Order& order, std::size_t axis) {
  for (League& league : apart_) {
    if (league.has(axis)) league.adopt(order, axis);
  }
}

std::vector<Remark> Leagues::solve(const std::vector<Goal>& side_goals) {
  std::optional<remark::SearchTooSmall> too_small;
  std::optional<remark::SearchedGroups> grouped;
  for (League& league : apart_) {
    league.solve(&league == plain() ? side_goals : std::vector<Goal>());
    const OrderSolver& solver = league.solver();
    if (!league.has_orders()) too_small = {budget_};
    if (league.has_orders() && solver.groups() > 0 && !grouped) grouped = {solver.space().active(), solver.groups()};
  }
  if (together_) together_->solve({});
  std::vector<Remark> remarks;
  if (too_small) remarks.emplace_back(*too_small);
  if (grouped) remarks.emplace_back(*grouped);
  return remarks;
}

}  // namespace incompat::detail
