/// The pictures of one input, at the size that a page can show.
#pragma once

#include "render/canvas.hpp"
#include "study/study.hpp"

namespace incompat::detail {

struct ImageView {
  Index height = 0;
  Index width = 0;
  std::string png;
  bool mostly_black = false;
};

struct BandView {
  std::size_t band;  ///< its position among the pair's bands
  Rows picture;
};

struct PairView {
  Rows map;
  std::vector<BandView> bands{};  ///< the largest few
  std::vector<Rows> frontier{};   ///< the best attribution at each point

  /// For each leading cause on an image or a series: y and x of its two ends, as fractions of the picture. One that the
  /// picture does not show has none.
  std::vector<std::vector<double>> causes{};
};

/// The pictures of an input and of its results. A matrix that does not apply to the kind of input is empty.
struct View {
  Canvas::Kind kind = Canvas::Kind::kBars;
  Rows active{};  ///< 0 at inert features, if there are any
  std::optional<ImageView> image{};
  Rows owners{};                     ///< for segments: the feature at each pixel
  Rows input{};                      ///< the entries, where they are the features and no image; or a series
  std::vector<std::string> names{};  ///< of the features, or of a series' channels
  std::vector<std::string> shown{};  ///< a table's row, as text
  std::vector<Index> slices{};       ///< the slices of a volume that the image shows
  Index steps = 0;                   ///< the length of a series
  std::optional<Answer> answer{};    ///< of a language model, whose sources are the names
  std::vector<PairView> pairs{};
  std::vector<Rows> methods{};
  std::vector<Rows> takeaways{};
  std::vector<Rows> ceilings{};

  /// Each has at most one picture in its `frontier`: the attribution of the joint share.
  std::vector<PairView> tradeoffs{};
  std::vector<Rows> rank_maps{};  ///< for each MethodMoves
};

/// Returns the method's rank less that in the best attribution for the moves' scores, for each feature. The most
/// important has rank 0, and ties share their mean rank. It is empty if there is no such attribution.
[[nodiscard]] Vector rank_map_of(const InputResult& result, const MethodMoves& method);

/// `probe` is null for an analysis of forms.
[[nodiscard]] View view_of(const Study& study, const Probe* probe);

}  // namespace incompat::detail
