// An input's pictures as the page's script reads them. They are kept apart from report.json.
#include "archive/entry.hpp"
#include "archive/layout.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// Packs the values as 32-bit floats. They are divided by the largest first, so that none is out of a float's range.
Json packed(const Rows& values) {
  const double scale = values.cwiseAbs().maxCoeff();
  const Eigen::VectorXf floats = (values.reshaped<Eigen::RowMajor>() / (scale > 0 ? scale : 1)).cast<float>();
  return {{"rows", values.rows()},
          {"columns", values.cols()},
          {"scale", scale},
          {"floats", base64(bytes_of(floats.data(), floats.size()))}};
}

Json packed_or_null(const Rows& values) { return values.size() > 0 ? packed(values) : Json(); }

Json pair_view_json(const PairView& pair) {
  const auto band_json = [](const BandView& band) {
    return Json{{"band", band.band}, {"picture", packed(band.picture)}};
  };
  return {{"map", packed_or_null(pair.map)},
          {"bands", list_of(pair.bands, band_json)},
          {"frontier", list_of(pair.frontier, packed)},
          {"causes", pair.causes}};
}

}  // namespace

Json json_of(const View& view) {
  constexpr std::array kKinds{"raster", "segments", "lines", "bars", "series", "text"};
  Json json{{"format", layout::kViewFormat}, {"kind", kKinds.at(static_cast<std::size_t>(view.kind))}};
  if (view.active.size() > 0) json["active"] = packed(view.active);
  if (view.image) {
    json["image"] = {{"height", view.image->height},
                     {"width", view.image->width},
                     {"png", base64(view.image->png)},
                     {"mostly_black", view.image->mostly_black}};
  }
  if (view.owners.size() > 0) json["owners"] = packed(view.owners);
  if (view.input.size() > 0) json["input"] = packed(view.input);
  if (!view.names.empty()) json["names"] = view.names;
  if (!view.shown.empty()) json["shown"] = view.shown;
  if (!view.slices.empty()) json["slices"] = view.slices;
  if (view.steps > 0) json["steps"] = view.steps;
  if (view.answer) json["answer"] = {{"question", view.answer->question}, {"text", view.answer->text}};
  json["pairs"] = list_of(view.pairs, pair_view_json);
  json["methods"] = list_of(view.methods, packed);
  json["takeaways"] = list_of(view.takeaways, packed);
  json["ceilings"] = list_of(view.ceilings, packed_or_null);
  json["tradeoffs"] = list_of(view.tradeoffs, pair_view_json);
  json["rank_maps"] = list_of(view.rank_maps, packed_or_null);
  return json;
}

Json entry_for_page(Json entry, std::string_view view) {
  entry["view"] = Json::parse(view);
  entry.erase("moves");  // the page has these, and the causes, from the findings
  for (Json& metric : entry["metrics"]) metric.erase("optimum");
  for (const char* key : {"pairs", "tradeoffs"}) {
    if (!entry.contains(key)) continue;
    for (Json& pair : entry[key]) {
      for (const char* stated : {"causes", "decomposition", "regrouping"}) pair.erase(stated);
      if (pair.erase("feature_map") == 0) continue;
      for (Json& band : pair["bands"]) band.erase("picture");
    }
  }
  return entry;
}

}  // namespace incompat::detail
