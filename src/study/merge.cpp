#include <set>

#include "study/store.hpp"
#include "support/require.hpp"

namespace incompat {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

struct Part {
  std::shared_ptr<const Store> store;
  Json run;
  Share shard;
};

Part open_part(const std::filesystem::path& folder) {
  require(!folder.empty(), "a run folder needs a name.");
  auto store = std::make_shared<Store>(folder);
  Json run = store->run();
  require(!run.is_null(), "{} is not a run folder: it has no run.json. Give the folder that --out named.",
          folder.string());
  const Share shard{run["shard"].at("index"), run["shard"].at("count")};
  require(shard.count > 0 && shard.count <= 1'000'000 && shard.index >= 0, "{}/run.json is damaged.", folder.string());
  return {std::move(store), std::move(run), shard};
}

std::vector<std::string> missing_shards(const std::vector<Part>& parts) {
  std::map<Index, std::set<Index>> present;
  for (const Part& part : parts) present[part.shard.count].insert(part.shard.index);
  std::vector<std::string> missing;
  for (const auto& [count, indices] : present) {
    if (!indices.contains(0) && !indices.contains(count)) missing.push_back(fmt::format("0/{0} (or {0}/{0})", count));
    for (Index i = 1; i < count; ++i) {
      if (!indices.contains(i)) missing.push_back(fmt::format("{}/{}", i, count));
    }
  }
  return missing;
}

/// Each input once, in the order of the run that was split, from a folder in which it succeeded if there is one.
std::vector<Member> members_of(const std::vector<Part>& parts) {
  struct Found {
    Index position;
    Member member;
    Json key;
    bool recorded;
  };
  std::vector<Found> found;
  std::map<std::string, std::size_t> places;
  for (const Part& part : parts) {
    Index position = part.shard.count > 1 ? part.shard.index % part.shard.count : std::ssize(found);
    for (const Json& name : part.run.at("inputs")) {
      Json record = part.store->record(name);
      const bool recorded = !record.is_null();
      const Found candidate{position, {name, part.store}, record["key"], recorded};
      position += part.shard.count;
      const auto [place, is_new] = places.emplace(name, found.size());
      if (is_new) found.push_back(candidate);
      Found& kept = found[place->second];
      require(kept.key.is_null() || candidate.key.is_null() || kept.key == candidate.key,
              "{} and {} hold different inputs named '{}'. Merge runs over different names only.",
              kept.member.store->folder().string(), part.store->folder().string(), kept.member.name);
      if (kept.key.is_null() && candidate.recorded) kept = candidate;
    }
  }
  std::ranges::stable_sort(found, {}, &Found::position);
  std::vector<Member> members;
  members.reserve(found.size());
  for (const Found& one : found) members.push_back(one.member);
  return members;
}

Report merge_parts(const std::vector<Part>& parts, const MergeOptions& options) {
  for (const Part& part : parts) {
    const bool same_split = part.shard.count == 1 || part.shard.count != parts[0].shard.count ||
                            part.run["shard"]["total"] == parts[0].run["shard"]["total"];
    require(part.run["fingerprint"] == parts[0].run["fingerprint"] && same_split,
            "{} was made with other settings, inputs or another model than {}. Merge the parts of one run only.",
            part.store->folder().string(), parts[0].store->folder().string());
  }
  const std::vector<std::string> missing = missing_shards(parts);
  require(missing.empty() || options.partial,
          "these shards are missing: {}. Run them, or pass --partial to go on without.", fmt::join(missing, ", "));
  Json failures = Json::array();
  for (const std::string& shard : missing) failures.push_back({{"name", "shard " + shard}, {"error", "it is missing"}});
  const std::vector<Member> members = members_of(parts);
  Json run = parts[0].run;
  run["shard"] = {{"index", 0}, {"count", 1}, {"total", members.size()}};
  run["inputs"] = Json::array();
  for (const Member& member : members) {
    require(options.partial || !member.store->record(member.name).is_null(),
            "{} is not finished: it lacks {}. Run its command again, or pass --partial to go on without.",
            member.store->folder().string(), member.name);
    run["inputs"].push_back(member.name);
  }
  return collect(std::move(run), members, std::move(failures));
}

}  // namespace

Report merge(const std::vector<std::filesystem::path>& folders, const MergeOptions& options) {
  require(!folders.empty(), "there is no folder to merge. Give at least one.");
  try {
    std::vector<Part> parts;
    parts.reserve(folders.size());
    for (const auto& folder : folders) parts.push_back(open_part(folder));
    return merge_parts(parts, options);
  } catch (const Json::exception& error) {
    refuse("a run folder's files were changed or damaged ({}). Run its command again with --overwrite.", error.what());
  }
}

}  // namespace incompat
