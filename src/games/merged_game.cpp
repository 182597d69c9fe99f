// A game on groups of another game's features.
#include "games/labels.hpp"
#include "support/hash.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

class GameOnGroups final : public Game, public GameOfMembers {
 public:
  GameOnGroups(std::shared_ptr<Game> game, std::vector<Index> groups)
      : GameOfMembers(std::move(groups)), game_(std::move(game)), count_(std::ranges::max(group_of()) + 1) {}

  [[nodiscard]] const Game& unmerged() const { return *game_; }

  Index features() const override { return count_; }
  std::string identity() const override { return game_->identity() + hash_of_groups(); }
  std::string fingerprint() const override { return game_->fingerprint() + hash_of_groups(); }
  Index rows_per_mask() const override { return game_->rows_per_mask(); }
  std::vector<std::string> feature_names() const override { return joined_names(game_->feature_names(), group_of()); }
  const ModelInfo& model() const override { return game_->model(); }
  std::optional<Answer> answer() const override { return game_->answer(); }
  bool can_blend() const override { return game_->can_blend(); }

  std::vector<Index> inert_features() const override {
    std::vector<bool> is_inert(group_of().size());
    for (const Index member : game_->inert_features()) {
      require(member >= 0 && member < game_->features(),
              "the game calls feature {} inert, and has {}. Number them from 0.", member, game_->features());
      is_inert[member] = true;
    }
    std::vector<bool> matters(count_);
    for (std::size_t member = 0; member < is_inert.size(); ++member) {
      if (!is_inert[member]) matters[group_of()[member]] = true;
    }
    std::vector<Index> inert;
    for (Index group = 0; group < count_; ++group) {
      if (!matters[group]) inert.push_back(group);
    }
    return inert;
  }

  Outputs play(const BitRows& kept) override { return game_->play(on_members(kept)); }
  Outputs blend(const Rows& kept) override { return game_->blend(kept(Eigen::placeholders::all, group_of())); }
  void play_batches(const BitRows& kept, Index batch, const OutputSink& sink) override {
    game_->play_batches(on_members(kept), batch, sink);
  }
  void blend_batches(const Rows& kept, Index batch, const OutputSink& sink) override {
    game_->blend_batches(kept(Eigen::placeholders::all, group_of()), batch, sink);
  }

 private:
  [[nodiscard]] std::string hash_of_groups() const {
    return hex(hash_bytes(bytes_of(group_of().data(), group_of().size())));
  }

  [[nodiscard]] BitRows on_members(const BitRows& of_groups) const {
    BitRows kept(of_groups.rows(), std::ssize(group_of()));
    for (Index row = 0; row < kept.rows(); ++row) {
      for (Index member = 0; member < kept.columns(); ++member) {
        if (of_groups(row, group_of()[member])) kept.set(row, member);
      }
    }
    return kept;
  }

  std::shared_ptr<Game> game_;
  Index count_;
};

}  // namespace

std::shared_ptr<Game> merged_game(std::shared_ptr<Game> game, const Array& labels) {
  const Index count = game->features();
  const Index names = std::ssize(game->feature_names());
  require(count > 0, "the game has {} features. It needs at least 1.", count);
  require(names == 0 || names == count, "the game has {} names for {} features. Give one for each.", names, count);
  return std::make_shared<GameOnGroups>(std::move(game), groups_of_members(labels, count, "features of the game"));
}

const Game& unmerged_game(const Game& game) {
  const auto* merged = dynamic_cast<const GameOnGroups*>(&game);
  return merged != nullptr ? merged->unmerged() : game;
}

}  // namespace incompat::detail
