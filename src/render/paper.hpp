/// A data set's scores as a paper prints them: one table, and figures for a column.
#pragma once

#include "incompat/study/summary.hpp"

namespace incompat::detail {

struct PaperTable {
  struct Column {
    std::string name;
    bool higher_is_better;
  };
  struct Cell {
    Statistics values{};
    bool bold = false;  ///< its lead is clear
    int decimals = 0;   ///< the same in a whole column; negative for powers of ten
  };
  struct Row {
    std::string name;
    bool is_method;  ///< the floor and the best are not
    std::vector<Cell> cells{};
  };

  std::vector<Column> columns;
  std::vector<Row> rows;
};

/// With these scores or metrics. By default with all the scores, or without any, with the metrics.
[[nodiscard]] PaperTable paper_table(const Summary& summary, std::vector<std::string> names = {});

/// The mean, and the reach of its 95% interval: "0.31 ± 0.02". A dash for no value.
[[nodiscard]] std::string text_of(const PaperTable::Cell& cell);

[[nodiscard]] std::string latex_of(const PaperTable& table);
[[nodiscard]] std::string csv_of(const PaperTable& table);

/// For a terminal, a few scores at a time. Empty without scores.
[[nodiscard]] std::string paper_text(const Summary& summary);

/// SVG files, 3.25 inches wide: each method's share of each score, and a pair's mean frontier, by default the first.
/// Each is empty where the report has nothing to draw.
[[nodiscard]] std::string shares_figure(const Summary& summary);
[[nodiscard]] std::string frontier_figure(const Summary& summary, const std::vector<std::string>& pair = {});

}  // namespace incompat::detail
