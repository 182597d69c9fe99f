/// The scores of one input, and every attribution that has been put forward to do well on them.
#pragma once

#include <unordered_set>

#include "analysis/correlation.hpp"
#include "analysis/orders/solver.hpp"
#include "study/study.hpp"
#include "study/tradeoffs/shapes.hpp"

namespace incompat::detail {

/// One score, with what is known of its best before any attribution is tried.
struct Axis {
  enum class Kind : std::uint8_t { kRanking, kCorrelation, kForm, kConcentration, kOther, kExplainer };

  std::string name;
  Kind kind = Kind::kOther;
  bool higher_is_better = false;
  Signal signal = Signal::kClear;

  const ScoreChoice* choice = nullptr;     ///< null for a form
  const MeasuredMetric* metric = nullptr;  ///< for a form
  std::size_t in_solver = 0;               ///< for a ranking: its position among the solver's scores
  std::optional<Correlation> correlation{};

  /// For a correlation or a form with a signal: its form on the active features.
  std::optional<QuadraticForm> form{};

  [[nodiscard]] double direction() const { return higher_is_better ? 1 : -1; }
};

/// Positions among the axes.
using Axes = std::vector<std::size_t>;

struct Candidate {
  Vector values;
  std::vector<std::optional<double>> scores;  ///< for each axis; empty where it is undefined or was not paid for
  const MeasuredMethod* method = nullptr;     ///< whose attribution this is
};

class Field {
 public:
  /// The methods are its first candidates. The arguments must outlive it.
  Field(Probe& probe, const Request& request, const Measurements& measured);

  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] const std::vector<Candidate>& candidates() const { return candidates_; }
  [[nodiscard]] const Shapes& shapes() const { return shapes_; }
  [[nodiscard]] const std::vector<Remark>& remarks() const { return remarks_; }
  [[nodiscard]] Index passes() const { return (solver_ ? solver_->passes() : 0) + spent_on_others_; }
  [[nodiscard]] std::uint64_t stream() const { return probe_->stream("search"); }

  /// Those of these axes that have a signal and one of these kinds.
  [[nodiscard]] Axes among(const Axes& axes, std::initializer_list<Axis::Kind> kinds) const;
  [[nodiscard]] Axes all_axes() const;

  /// Null if no score is of the ranking.
  [[nodiscard]] const OrderSolver* solver() const { return solver_.get(); }
  [[nodiscard]] Goal goal_of(const Axes& rankings) const;

  /// Runs the search for best orders. If its passes are too few for one order, the rankings get no ceiling.
  void search(const std::vector<Goal>& side_goals);

  /// Puts an attribution forward, and scores it wherever that takes no pass. On the axes in `paid` it may take passes,
  /// while any are left.
  void add(Vector values, const Axes& paid = {});

  /// One score of an attribution that is no candidate, on the same terms as a paid one.
  [[nodiscard]] std::optional<double> try_score(const Vector& values, std::size_t axis);

  /// The candidate that is best on an axis; null if none has a value there.
  [[nodiscard]] const Candidate* best_on(std::size_t axis) const;

  /// Whether an axis has a floor and a best.
  [[nodiscard]] bool has_ceiling(std::size_t axis) const;

 private:
  void add_axis(const ScoreChoice& choice, std::vector<RankingTerms>& terms);
  void add_axis(const MeasuredMetric& metric);
  void make_solver(const std::vector<RankingTerms>& terms);
  void add_method(const MeasuredMethod& method);
  [[nodiscard]] std::optional<double> score_on(const Axis& axis, const Vector& values, bool may_pay);

  Probe* probe_;
  Search search_;
  Shapes shapes_;
  std::vector<Axis> axes_;
  std::vector<Candidate> candidates_;
  std::unordered_set<std::uint64_t> seen_;
  std::unique_ptr<OrderSolver> solver_;
  bool has_orders_ = false;
  std::vector<Remark> remarks_;

  // Scores without a solver are sought by trying blends, out of passes that the search leaves them.
  Index kept_for_others_ = 0;
  Index spent_on_others_ = 0;
};

}  // namespace incompat::detail
