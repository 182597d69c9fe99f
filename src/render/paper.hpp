/// A data set's scores as a paper prints them: one table, and figures for a column.
#pragma once

#include "render/curves.hpp"
#include "render/legend.hpp"

namespace incompat::detail {

struct PaperTable {
  struct Column {
    std::string name;
    bool higher_is_better;
    std::string output{};                  ///< as in ScoreSummary
    std::optional<Certainty> certainty{};  ///< of its best; the least of the inputs'
    std::string lack{};                    ///< "no signal" or "no room", if that holds on every input
  };
  struct Cell {
    Statistics values{};
    bool bold = false;    ///< its lead is clear
    int decimals = 0;     ///< the same in a whole column; negative for powers of ten
    std::string mark{};   ///< beside a best, as in "found" or "exact, no room"
    std::string count{};  ///< as in " (n = 2)", for a mean over fewer inputs than others
  };
  struct Row {
    std::string name;
    bool is_method;  ///< false for the rows of the floor and the best
    std::vector<Cell> cells{};
  };

  std::vector<Column> columns;
  std::vector<Row> rows;
};

/// The table of the named scores or metrics. By default it has all the scores, or the metrics if there is no score.
[[nodiscard]] PaperTable paper_table(const Summary& summary, std::vector<std::string> names = {});

/// The mean and the half-width of its 95% interval, as in "0.31 ± 0.02", and then any count. No value is a dash.
[[nodiscard]] std::string text_of(const PaperTable::Cell& cell);

/// Says how to read the table: its intervals, its bounds, and the output that each score reads.
[[nodiscard]] std::vector<std::string> captions_of(const PaperTable& table);

[[nodiscard]] std::string latex_of(PaperTable table, const PrintedNames& names = {});
[[nodiscard]] std::string csv_of(const PaperTable& table);

/// SVG files, 3.25 inches wide: each method's share of each score, and a pair's mean frontier, by default the first.
/// Each is empty where the report has nothing to draw.
[[nodiscard]] std::string shares_figure(const Summary& summary, const PrintedNames& names);
[[nodiscard]] std::string frontier_figure(const Summary& summary, const PrintedNames& names,
                                          const std::vector<std::string>& pair = {});

/// An SVG file of that width, with a panel for each area's mean curves. It is empty if there are none.
[[nodiscard]] std::string curves_figure(const Summary& summary, const PrintedNames& names,
                                        const std::vector<MeanCurves>& areas);

}  // namespace incompat::detail
