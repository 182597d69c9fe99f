// Figures whose unit is the point, so that their text has its true size in a column of 3.25 inches.
#include "render/numbers.hpp"
#include "render/paper.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

constexpr double kPaperFigureWidth = 234;
constexpr double kLine = 9;
constexpr std::size_t kLongestName = 30;

/// Shares further below the floor than this sit on the border, so that one bad method does not squeeze the rest.
constexpr double kLeastShare = -0.4;

/// Okabe and Ito's colours, and then Tol's, stay apart under colour blindness, and the shapes do when printed in grey.
constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
                              "#888888", "#332288", "#999933", "#882255", "#44aa99", "#aa4499"};
constexpr std::array kShapes{"m-2.2 0a2.2 2.2 0 1 0 4.4 0a2.2 2.2 0 1 0-4.4 0",
                             "m-2-2h4v4h-4z",
                             "m0-2.8l2.6 2.8l-2.6 2.8l-2.6-2.8z",
                             "m0-2.6l2.5 4.6h-5z",
                             "m0 2.6l2.5-4.6h-5z",
                             "m-2.6 0l4.6 2.5v-5z",
                             "m2.6 0l-4.6 2.5v-5z"};

class Drawing {
 public:
  explicit Drawing(const std::vector<std::string>& methods) : methods_(&methods) {}

  void add(const std::string& element) { body_ += element + "\n"; }

  void text(double x, double y, const std::string& words, std::string_view more = "") {
    add(fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}</text>)", x, y, more, escape_markup(words)));
  }

  void line(double x1, double y1, double x2, double y2, std::string_view colour, double width = 0.5) {
    add(fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}" stroke-width="{}"/>)", x1, y1, x2, y2, colour,
                    width));
  }

  [[nodiscard]] std::size_t number_of(const std::string& method) const {
    return std::ranges::find(*methods_, method) - methods_->begin();
  }
  [[nodiscard]] const char* colour_of(const std::string& method) const {
    return kColours.at(number_of(method) % kColours.size());
  }

  void mark(const std::string& method, double x, double y) {
    add(fmt::format(R"(<path d="M{:.1f} {:.1f}{}" fill="{}"/>)", x, y, kShapes.at(number_of(method) % kShapes.size()),
                    colour_of(method)));
  }

  /// Adds the legend below `top`, and returns the SVG file.
  [[nodiscard]] std::string finished(double top) {
    double y = top;
    for (std::size_t i = 0; i < methods_->size(); ++i) {
      const double x = i % 2 == 0 ? 6 : kPaperFigureWidth / 2;
      if (i % 2 == 0) y += kLine;
      mark((*methods_)[i], x, y - 2.5);
      text(x + 6, y, shortened((*methods_)[i], kLongestName));
    }
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="3.25in" height="{:.3f}in" viewBox="0 0 {} {:.1f}" )"
        "font-family=\"Helvetica, Arial, sans-serif\" font-size=\"7\">\n{}</svg>\n",
        (y + 4) / 72, kPaperFigureWidth, y + 4, body_);
  }

  /// Cuts a name to `most` characters. UTF-8's continuation bytes do not count.
  static std::string shortened(const std::string& name, std::size_t most) {
    std::size_t letters = 0;
    const auto end =
        std::ranges::find_if(name, [&](unsigned char byte) { return (byte & 0xC0U) != 0x80 && ++letters > most; });
    return end == name.end() ? name : std::string(name.begin(), end) + "…";
  }

 private:
  const std::vector<std::string>* methods_;
  std::string body_;
};

/// Maps a share to a coordinate in points.
struct Scale {
  double least;
  double from;
  double to;

  double operator()(double share) const {
    return std::lerp(from, to, (std::clamp(share, least, 1.0) - least) / (1 - least));
  }
};

double least_with(double least, const Statistics& shares) {
  return std::max(kLeastShare, std::min(least, shares.low.value_or(shares.mean.value_or(0))));
}

constexpr std::array kTicks{0.0, 0.25, 0.5, 0.75, 1.0};
constexpr std::string_view kCentred = R"(text-anchor="middle")";
constexpr std::string_view kToTheRight = R"(text-anchor="end")";

}  // namespace

std::string shares_figure(const Summary& summary) {
  std::vector<CeilingSummary> scores = summary.ceilings;
  std::erase_if(scores, [](const CeilingSummary& score) { return score.methods.empty(); });
  if (scores.empty()) return "";
  for (CeilingSummary& score : scores) {
    if (!score.has_room) score.methods.clear();
  }
  Scale x{0, 92, kPaperFigureWidth - 8};
  for (const CeilingSummary& score : scores) {
    for (const ShareSummary& method : score.methods) x.least = least_with(x.least, method.share);
  }
  Drawing drawing(summary.method_names);
  const double row = std::max(2 * kLine, 8 + 2 * static_cast<double>(summary.method_names.size()));
  const double bottom = 2 + row * static_cast<double>(scores.size());
  for (const double tick : kTicks) {
    drawing.line(x(tick), 2, x(tick), bottom + 2, tick == 0 || tick == 1 ? "#000" : "#ddd");
    drawing.text(x(tick), bottom + kLine, fmt::format("{}", tick), kCentred);
  }
  double top = 2;
  for (const CeilingSummary& score : scores) {
    const bool is_found = was_searched(score.certainties);
    const double middle = top + row / 2 + 2.5;
    drawing.text(x.from - 4, middle - (is_found ? 4 : 0), Drawing::shortened(score.score, 26), kToTheRight);
    if (is_found) drawing.text(x.from - 4, middle + 4, "(best found)", kToTheRight);
    if (!score.has_room) drawing.text(x(0.5), middle, lack_of(score), kCentred);
    drawing.line(x.from, top + row, x.to, top + row, "#ddd");
    for (const auto& [name, control, share] : score.methods) {
      const double y = top + 5 + 2 * static_cast<double>(drawing.number_of(name));
      if (share.low && share.high) drawing.line(x(*share.low), y, x(*share.high), y, drawing.colour_of(name), 0.7);
      drawing.mark(name, x(share.mean.value_or(0)), y);
    }
    top += row;
  }
  drawing.text((x.from + x.to) / 2, bottom + 2 * kLine, "share of the way from floor to best", kCentred);
  return drawing.finished(bottom + 2.4 * kLine);
}

std::string frontier_figure(const Summary& summary, const std::vector<std::string>& pair) {
  const auto found = std::ranges::find_if(summary.tradeoffs, [&](const TradeoffSummary& one) {
    return !one.frontier.empty() && (pair.empty() || std::ranges::is_permutation(pair, one.scores));
  });
  if (found == summary.tradeoffs.end()) return "";
  constexpr double kBottom = 160;
  Scale x{0, 32, kPaperFigureWidth - 8};
  Scale y{0, kBottom, 6};
  for (const GapSummary& method : found->methods) {
    x.least = least_with(x.least, method.shares[0]);
    y.least = least_with(y.least, method.shares[1]);
  }
  Drawing drawing(summary.method_names);
  std::string edge = fmt::format("{:.1f},{:.1f}", x.from, y(found->frontier.front()[1]));
  for (const auto& [first, second] : found->frontier) edge += fmt::format(" {:.1f},{:.1f}", x(first), y(second));
  edge += fmt::format(" {:.1f},{:.1f}", x(found->frontier.back()[0]), y.from);
  drawing.add(fmt::format(R"(<polygon points="{} {},{} {},{} {},{}" fill="#e4ecf4"/>)", edge, x.to, y.from, x.to, y.to,
                          x.from, y.to));
  for (const double tick : kTicks) {
    drawing.line(x(tick), y.to, x(tick), y.from + 2, tick == 0 ? "#000" : "#ddd");
    drawing.line(x.from - 2, y(tick), x.to, y(tick), tick == 0 ? "#000" : "#ddd");
    drawing.text(x(tick), kBottom + kLine, fmt::format("{}", tick), kCentred);
    drawing.text(x.from - 4, y(tick) + 2.5, fmt::format("{}", tick), kToTheRight);
  }
  drawing.add(
      fmt::format(R"(<polyline points="{}" fill="none" stroke="#145096" stroke-width="1.2" stroke-dasharray="{}"/>)",
                  edge, was_searched(found->certainties) ? "4 2" : "none"));
  for (const GapSummary& method : found->methods) {
    const Statistics& first = method.shares[0];
    const Statistics& second = method.shares[1];
    const double across = x(first.mean.value_or(0));
    const double down = y(second.mean.value_or(0));
    if (first.low && first.high)
      drawing.line(x(*first.low), down, x(*first.high), down, drawing.colour_of(method.name), 0.7);
    if (second.low && second.high)
      drawing.line(across, y(*second.low), across, y(*second.high), drawing.colour_of(method.name), 0.7);
    drawing.mark(method.name, across, down);
  }
  drawing.text(x(0.5), kBottom + 2 * kLine, "share of " + Drawing::shortened(found->scores[0], kLongestName), kCentred);
  drawing.text(-y(0.5), 8, "share of " + Drawing::shortened(found->scores[1], kLongestName),
               R"x(text-anchor="middle" transform="rotate(-90)")x");
  if (!was_searched(found->certainties)) return drawing.finished(kBottom + 2.4 * kLine);
  drawing.add(fmt::format(R"(<path d="M2 {:.1f}h10" stroke="#145096" stroke-width="1.2" stroke-dasharray="4 2"/>)",
                          kBottom + 3.4 * kLine - 2.5));
  drawing.text(14, kBottom + 3.4 * kLine, "frontier found by search; a better one may exist");
  return drawing.finished(kBottom + 3.4 * kLine);
}

}  // namespace incompat::detail
