
#include "metrics/built_in.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

using Edge = std::pair<std::int32_t, std::int32_t>;

/// Returns the pairs of features that have adjacent entries. Adjacency does not cross the channel axis.
std::vector<Edge> neighbours_in(const Probe& probe) {
  const Input& input = probe.input();
  const Geometry geometry(input);
  const auto axes = std::ssize(input.shape);
  Index channel_axis = -1;
  if (geometry.is_plain() ? axes > 1 && probe.features().kind() == Features::Kind::kEntries : geometry.channels > 1) {
    channel_axis = geometry.channels_last ? axes - 1 : 0;
  }
  const std::vector<std::int32_t>& owner = probe.features().owner();
  std::vector<Edge> edges;
  Index stride = 1;
  for (Index axis = axes - 1; axis >= 0; stride *= input.shape[axis--]) {
    for (Index entry = 0; axis != channel_axis && entry < std::ssize(owner); ++entry) {
      if (entry / stride % input.shape[axis] == 0 || owner[entry] == owner[entry - stride]) continue;
      edges.emplace_back(std::minmax(owner[entry], owner[entry - stride]));
    }
  }
  std::ranges::sort(edges);
  edges.erase(std::ranges::unique(edges).begin(), edges.end());
  return edges;
}

/// Returns the rank of the graph's Laplacian, which is the number of edges in a spanning forest.
Index rank_of(const std::vector<Edge>& edges, Index features) {
  Order parent = indices_below(features);
  const auto root = [&](Index node) {
    while (parent[node] != node) node = parent[node] = parent[parent[node]];
    return node;
  };
  return std::ranges::count_if(edges, [&](const Edge& edge) {
    const Index first = root(edge.first);
    const Index second = root(edge.second);
    parent[second] = first;
    return first != second;
  });
}

SampledForm run_smoothness(Probe& probe, Options& /*options*/) {
  const Index d = probe.features().count();
  const std::vector<Edge> edges = neighbours_in(probe);
  std::vector<Eigen::Triplet<double>> entries;
  for (const auto& [i, j] : edges) entries.insert(entries.end(), {{i, i, 1}, {j, j, 1}, {i, j, -1}, {j, i, -1}});
  StructuredMatrix laplacian{.sparse = {d, d}, .rank = rank_of(edges, d)};
  laplacian.sparse.setFromTriplets(entries.begin(), entries.end());
  return structured_form(std::move(laplacian), Vector::Zero(d), 0);
}

}  // namespace

Metric smoothness_metric() {
  return {.about = {.name = "smoothness", .summary = "the sum of squared differences between neighbouring features"},
          .run = run_smoothness};
}

}  // namespace incompat::detail
