#include "archive/record.hpp"

#include "archive/layout.hpp"
#include "support/hash.hpp"

namespace incompat::detail {
namespace {

Record record_in(Json& json) {
  Record record{.name = json.at("name"),
                .keys = {json.value("key", ""), json.value("identity", "")},
                .error = json.value("error", "")};
  const Json hashes = json.value("hashes", Json::object());
  for (const auto& [path, size] : json["files"].items()) record.files[path] = {size, hashes.value(path, "")};
  if (json.contains("checks")) {
    record.checks = checks_in(json["checks"]);
    record.stamp = json["checks"].at("stamp").get<std::string>();
  }
  record.costs = std::move(json["costs"]);
  record.entry = std::move(json["entry"]);
  return record;
}

/// A power cut can leave a file of zero bytes. None of ours starts with one, so this finds them where no hash is
/// stored.
bool looks_written(const std::string& bytes) { return !bytes.empty() && bytes.front() != '\0'; }

}  // namespace

bool Record::is_of(const InputKeys& input) const {
  if (keys.identity.empty() || input.identity.empty()) return keys.key == input.key;
  return keys.identity == input.identity;
}

std::optional<Record> read_record_at(const Store& store, const std::string& path) {
  const std::optional<std::string> text = store.find(path);
  if (!text) return std::nullopt;
  try {
    Json json = Json::parse(*text);
    Record record = record_in(json);
    record.digest = hash_bytes(*text);
    if (layout::record_of(record.name) == path && (record.has_result() || !record.error.empty())) return record;
    return std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::optional<Record> read_record(const Store& store, const std::string& input) {
  return read_record_at(store, layout::record_of(input));
}

bool has_results(const Store& store) {
  return std::ranges::any_of(store.list(layout::kRecords), [&](const std::string& path) {
    const std::optional<Record> record = read_record_at(store, path);
    return record && record->has_result();
  });
}

std::string text_of(const Record& record) {
  Json json{{"name", record.name}};
  if (!record.error.empty()) json["error"] = record.error;
  if (!record.has_result()) return text_of(json);

  // The keys keep format 1's order, and empty ones are left out, so that a record of that format is copied exactly.
  json["key"] = record.keys.key;
  if (!record.keys.identity.empty()) json["identity"] = record.keys.identity;
  for (const auto& [path, mark] : record.files) json["files"][path] = mark.size;
  for (const auto& [path, mark] : record.files) {
    if (!mark.hash.empty()) json["hashes"][path] = mark.hash;
  }
  if (record.checks) {
    json["checks"] = json_of(*record.checks);
    json["checks"]["stamp"] = record.stamp;
  }
  if (!record.costs.is_null()) json["costs"] = record.costs;
  json["entry"] = record.entry;
  return text_of(json);
}

std::map<std::string, FileMark> marks_of(const Files& files) {
  std::map<std::string, FileMark> marks;
  for (const auto& [path, bytes] : files) marks[path] = {bytes.size(), hex(hash_bytes(bytes))};
  return marks;
}

std::optional<std::string> intact_file(const Store& store, const Record& record, const std::string& path) {
  const auto mark = record.files.find(path);
  if (mark == record.files.end() || store.size_of(path) != mark->second.size) return std::nullopt;
  std::optional<std::string> bytes = store.find(path);
  if (!bytes) return bytes;
  const std::string& hash = mark->second.hash;
  if (hash.empty() ? !looks_written(*bytes) : hash != hex(hash_bytes(*bytes))) bytes.reset();
  return bytes;
}

std::optional<std::string> damaged_file(const Store& store, const Record& record) {
  for (const auto& [path, mark] : record.files) {
    if (!intact_file(store, record, path)) return path;
  }
  return std::nullopt;
}

void rename_file(Record& record, const std::string& path, const std::string& to) {
  record.files[to] = record.files.at(path);
  record.files.erase(path);
  std::vector<Json*> unvisited{&record.entry};
  while (!unvisited.empty()) {
    Json& json = *unvisited.back();
    unvisited.pop_back();
    if (json == path) json = to;
    if (!json.is_structured()) continue;
    for (Json& inner : json) unvisited.push_back(&inner);
  }
}

}  // namespace incompat::detail
