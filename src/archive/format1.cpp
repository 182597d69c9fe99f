#include "archive/format1.hpp"

#include "archive/layout.hpp"
#include "archive/record.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace incompat::detail::format1 {
namespace {

/// A partial merge left each missing shard as a failed input, named "shard 1/3" or "shard 0/3 (or 3/3)".
std::optional<Share> missing_shard_in(const Record& record) {
  const std::vector<std::string> words = split(record.name, ' ');
  if (record.error != "it is missing" || words.size() < 2) return std::nullopt;
  const std::vector<std::string> numbers = split(words[1], '/');
  return Share{parse_integer(numbers.front()).value_or(0), parse_integer(numbers.back()).value_or(0)};
}

std::vector<Sharding> gaps_of_partial_merge(const Store& store) {
  std::map<Index, std::set<Index>> missing;
  for (const std::string& path : store.list(layout::kRecords)) {
    if (!path.starts_with(fmt::format("{}/shard ", layout::kRecords))) continue;
    const std::optional<Record> record = read_record_at(store, path);
    const std::optional<Share> shard = record ? missing_shard_in(*record) : std::nullopt;
    if (!shard) continue;
    // A later merge into the same folder may have filled the gap, and left this record behind.
    const std::optional<std::string> report = store.find(layout::kReport);
    if (!report || report->find(text_of(Json(record->name))) != std::string::npos) {
      missing[shard->count].insert(shard->index);
    }
  }
  std::vector<Sharding> splits;
  for (const auto& [count, indices] : missing) {
    Sharding& split = splits.emplace_back(Sharding{.count = count});
    for (Index i = 0; i < std::min(count, limits::kInputs); ++i) {
      if (!indices.contains(i)) split.present.insert(i);
    }
  }
  return splits;
}

}  // namespace

std::string hash_of_named_files(const ReportOptions& options) {
  std::vector<std::string> texts = options.methods.value_or(std::vector<std::string>{});
  texts.insert(texts.end(), options.metrics.begin(), options.metrics.end());
  texts.insert(texts.end(), {options.probe.features, options.probe.baseline});
  std::uint64_t state = 0;
  for (const std::string& text : texts) {
    std::vector<std::string> paths{text};
    for (const std::string& piece : split(text, ':')) {
      if (piece.find('=') != std::string::npos) paths.push_back(piece.substr(piece.find('=') + 1));
    }
    for (const std::string& path : paths) {
      std::error_code ignored;
      if (extension_of(path).empty() || !std::filesystem::is_regular_file(path, ignored)) continue;
      state = hash_bytes(read_file(path), state);
    }
  }
  for (const auto* array : {&options.probe.labels, &options.probe.baseline_values}) {
    if (*array) state = hash_of(**array, state);
  }
  return hex(state);
}

void complete(Manifest& manifest, Index total, const Store& store) {
  const Index count = manifest.shard.count;
  if (count == 1) {
    manifest.splits = gaps_of_partial_merge(store);
    return;
  }
  const Index first = manifest.shard.index % count;
  manifest.splits = {{count, total, {first}}};
  for (Index i = 0; i < std::ssize(manifest.inputs); ++i) manifest.positions.push_back(first + i * count);
}

}  // namespace incompat::detail::format1
