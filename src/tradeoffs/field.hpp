/// The scores of one input, and every attribution that has been put forward to do well on them.
#pragma once

#include <unordered_set>

#include "analysis/correlation.hpp"
#include "study/study.hpp"
#include "tradeoffs/leagues.hpp"

namespace incompat::detail {

/// One score, with what is known of its best before any attribution is tried.
struct Axis {
  enum class Kind : std::uint8_t { kRanking, kCorrelation, kForm, kConcentration, kOther, kWithoutBest };

  std::string name;
  Kind kind = Kind::kOther;
  bool higher_is_better = false;
  Signal signal = Signal::kClear;

  const ScoreChoice* choice = nullptr;       ///< null for a form
  const MeasuredMetric* metric = nullptr;    ///< for a form
  std::shared_ptr<const RankedGame> game{};  ///< for a ranking
  std::optional<Vector> optimum{};           ///< for another score, if it knows one
  double cost = 0;                           ///< the passes that one more attribution may take
  bool is_free = false;                      ///< it is known to take none, and little else
  std::optional<Correlation> correlation{};

  /// For a correlation or a form with a signal: its form on the active features.
  std::optional<QuadraticForm> form{};

  [[nodiscard]] double direction() const { return higher_is_better ? 1 : -1; }
};

struct Candidate {
  Vector values;
  std::vector<std::optional<double>> scores;  ///< for each axis; empty where it is undefined or was not paid for
  const MeasuredMethod* method = nullptr;     ///< whose attribution this is
  bool is_trial = false;  ///< a best with its ties shuffled, which stands for no figure that another reaches too
};

class Field {
 public:
  /// The methods are its first candidates. The arguments must outlive it.
  Field(Probe& probe, const Request& request, const Measurements& measured);

  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] const std::vector<Candidate>& candidates() const { return candidates_; }
  [[nodiscard]] const Shapes& shapes() const { return shapes_; }
  [[nodiscard]] const std::vector<Remark>& remarks() const { return remarks_; }
  [[nodiscard]] Index passes() const { return leagues_.passes() + spent_on_others_ + spent_on_trials_; }
  [[nodiscard]] std::uint64_t stream() const { return probe_->stream("search"); }

  /// Those of these axes that have a signal and one of these kinds.
  [[nodiscard]] Axes among(const Axes& axes, std::initializer_list<Axis::Kind> kinds) const;
  [[nodiscard]] Axes all_axes() const;

  [[nodiscard]] const Leagues& leagues() const { return leagues_; }

  /// The floor and the best of a score of the ranking.
  [[nodiscard]] const OrderCeiling& order_ceiling(std::size_t axis) const;

  /// Whether each score's best is to be tried on all the others, as the least set of scores needs.
  [[nodiscard]] bool tries_bests() const { return tries_bests_; }

  /// Runs the search for best orders. If its passes are too few for one order, the rankings get no ceiling.
  void search(const std::vector<Goal>& side_goals);

  /// Puts an attribution forward, and scores it wherever that takes no pass. On the axes in `paid` it may take passes,
  /// while any are left.
  void add(Vector values, const Axes& paid = {});

  /// The same on every axis, whatever that takes. Returns its position among the candidates.
  std::size_t add_trial(Vector values);

  /// One score of an attribution that is no candidate, on the same terms as a paid one.
  [[nodiscard]] std::optional<double> try_score(const Vector& values, std::size_t axis);

  /// The candidate that is best on an axis; null if none has a value there.
  [[nodiscard]] const Candidate* best_on(std::size_t axis) const;

  /// Whether an axis has a floor and a best.
  [[nodiscard]] bool has_ceiling(std::size_t axis) const;

 private:
  enum class Pay : std::uint8_t { kNever, kIfAnyLeft, kAlways };

  void add_axis(const ScoreChoice& choice);
  void add_axis(const MeasuredMetric& metric);
  void form_leagues();
  void add_method(const MeasuredMethod& method);
  [[nodiscard]] std::optional<double> score_on(std::size_t position, const Vector& values, Pay pay);

  Probe* probe_;
  Search search_;
  Shapes shapes_;
  std::vector<Axis> axes_;
  std::vector<Candidate> candidates_;
  std::unordered_set<std::uint64_t> seen_;
  Leagues leagues_;
  bool tries_bests_ = false;
  std::vector<Remark> remarks_;

  // Scores without a solver are sought by trying blends, out of passes that the search leaves them.
  Index kept_for_others_ = 0;
  Index spent_on_others_ = 0;
  Index spent_on_trials_ = 0;
};

}  // namespace incompat::detail
