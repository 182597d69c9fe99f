#include "archive/identity.hpp"

#include "archive/format1.hpp"
#include "model/files.hpp"
#include "registry/dependencies.hpp"
#include "support/hash.hpp"

namespace incompat::detail {
namespace {

constexpr const char* kNamedFiles = "files named in options";

Json settings_of(const AnalysisOptions& options) {
  const auto given_json = [](const GivenAttribution& given) {
    return Json{{"name", given.name},
                {"file", given.map || given.of_input ? Json() : Json(given.file.string())},
                {"pool", given.pool}};
  };
  Json settings{{"version", version()},
                {"command", options.command},
                {"attributions", list_of(options.attributions, given_json)},
                {"negligible", options.negligible},
                {"weights", options.weights}};
  if (options.save_modes) settings["save_modes"] = true;
  if (options.total) settings["total"] = *options.total;
  return settings;
}

Json settings_of(const ModelInfo& model, const ReportOptions& options) {
  const ProbeOptions& probe = options.probe;
  Json settings = settings_of(options.analysis);
  settings.update(Json{{"model", model.name},
                       {"device", model.device},
                       {"precision", model.precision},
                       {"features", probe.labels ? "labels" : probe.features},
                       {"baseline", probe.baseline_values ? "given" : probe.baseline},
                       {"target", json_of(probe.target)},
                       {"output", probe.output},
                       {"box", probe.box},
                       {"seed", probe.seed},
                       {"batch", json_of(probe.batch)},
                       {"metrics", options.metrics},
                       {"methods", options.methods ? Json(*options.methods) : Json("default")},
                       {"scores", options.scores},
                       {"samples", options.samples},
                       {"tolerance", json_of(options.tolerance)},
                       {"max_samples", options.max_samples},
                       {"sweep", options.sweep},
                       {"mixture_sensitivity", options.mixture_sensitivity},
                       {"compare", options.compare},
                       {"save_forms", options.save_forms}});
  if (options.search) settings["search"] = options.search->exact ? Json("exact") : Json(options.search->passes);
  if (options.complete) settings["complete"] = true;
  if (!probe.returns.empty()) settings["returns"] = probe.returns;
  settings.update(Json(options.recorded));
  // As they will be read back, with any bytes that are not UTF-8 replaced.
  return Json::parse(text_of(settings));
}

Json fingerprint_of(Json settings, const ModelInfo& model, const ReportOptions& options, const Request& request) {
  // A search that is off, or has nothing to seek, changes no result, and so matches a folder that had none.
  const auto is_sought = [](const ScoreChoice& score) { return score.entry->of == ScoreKind::Of::kAttribution; };
  if (settings.value("search", Json()) == 0 || std::ranges::none_of(request.scores, is_sought))
    settings.erase("search");
  for (const char* key : {"command", "batch", "device", "version"}) settings.erase(key);
  for (Json& given : settings["attributions"]) given.erase("file");  // a map belongs to its input
  if (!model.fingerprint.empty()) settings["model"] = model.fingerprint;
  settings[kNamedFiles] = format1::hash_of_named_files(options);
  return settings;
}

Provenance provenance_of(const ModelInfo& model, const Request& request, std::vector<std::filesystem::path> files) {
  Dependencies used;
  for (const MetricChoice& metric : request.metrics) used.add(metric);
  for (const MethodChoice& method : request.methods) used.add(method);
  for (const ScoreChoice& score : request.scores) used.add(score);
  for (const Sweep::Step& step : request.sweep.steps) {
    for (const auto& [label, metric] : step.moved) used.add(metric);
  }
  files.insert(files.end(), used.files.begin(), used.files.end());

  Provenance provenance{used.revisions, used.users_own};
  for (const std::filesystem::path& file : files) provenance.files[file.string()] = fingerprint_of_file(file);
  provenance.labels = hex(hash_bytes(fmt::format("{}", model.labels)));
  return provenance;
}

bool have_one_model(const Identity& one, const Identity& other) {
  // Short of two hashes, the name is all that can be compared here. The spot checks do the rest.
  if (one.knows_model() && other.knows_model()) return one.fingerprint.at("model") == other.fingerprint.at("model");
  return one.model_name() == other.model_name();
}

std::vector<std::string> changed_files(const Identity& one, const Identity& other) {
  std::vector<std::string> changed;
  if (one.provenance && other.provenance) {
    for (const auto& [file, hash] : one.provenance->files) {
      const auto found = other.provenance->files.find(file);
      if (found != other.provenance->files.end() && found->second != hash) changed.push_back("the file " + file);
    }
  }
  if (changed.empty() && one.fingerprint.value(kNamedFiles, "") != other.fingerprint.value(kNamedFiles, "")) {
    changed.emplace_back("a file or an array given as the features, the baseline or an option");
  }
  return changed;
}

/// Everything in format 1 was of the first revision.
std::optional<int> revision_of(const std::string& entry, const Identity& identity) {
  if (!identity.provenance) return 1;
  const auto found = identity.provenance->revisions.find(entry);
  return found == identity.provenance->revisions.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> changed_entries(const Identity& one, const Identity& other) {
  const std::optional<Provenance>& either = one.provenance ? one.provenance : other.provenance;
  std::vector<std::string> changed;
  if (!either) return changed;
  for (const auto& [entry, revision] : either->revisions) {
    const std::optional<int> first = revision_of(entry, one);
    const std::optional<int> second = revision_of(entry, other);
    if (!first || !second) continue;
    if (one.provenance && other.provenance &&
        one.provenance->users_own.contains(entry) != other.provenance->users_own.contains(entry)) {
      changed.push_back(fmt::format("the {}, which is built in for only one of the two", entry));
    } else if (first != second && either->users_own.contains(entry)) {
      changed.push_back(fmt::format("the {}, whose results changed from revision {} to {}", entry, *first, *second));
    }
  }
  return changed;
}

}  // namespace

Identity Identity::of_run(const ModelInfo& model, const ReportOptions& options, const Request& request,
                          std::vector<std::filesystem::path> files) {
  const Json settings = settings_of(model, options);
  return {settings, fingerprint_of(settings, model, options, request), provenance_of(model, request, std::move(files))};
}

Identity Identity::of_analysis(const AnalysisOptions& options, const std::vector<std::string>& forms) {
  Json settings = settings_of(options);
  settings["metrics"] = forms;
  return {settings, {{"model", "none"}, {"metrics", forms}}, Provenance{}};
}

std::vector<std::string> Identity::take_older_revisions(const Identity& other) {
  std::vector<std::string> corrected;
  if (!provenance) return corrected;
  for (auto& [entry, revision] : provenance->revisions) {
    const int of_other = revision_of(entry, other).value_or(revision);
    if (of_other != revision) corrected.push_back(entry);
    revision = std::min(revision, of_other);
  }
  return corrected;
}

std::vector<std::string> differences(const Identity& one, const Identity& other) {
  std::vector<std::string> changed;
  if (!have_one_model(one, other)) changed.emplace_back("model");
  Json both = one.fingerprint;
  both.update(other.fingerprint);
  for (const char* key : {"model", "target", kNamedFiles}) both.erase(key);
  for (const auto& setting : both.items()) {
    const std::string& key = setting.key();
    if (one.fingerprint.value(key, Json()) != other.fingerprint.value(key, Json())) changed.push_back(key);
  }
  if (one.provenance && other.provenance && one.provenance->labels != other.provenance->labels) {
    changed.emplace_back("labels");
  }
  std::ranges::move(changed_entries(one, other), std::back_inserter(changed));
  // Another name brings another file with it, which need not be said twice.
  return changed.empty() ? changed_files(one, other) : changed;
}

bool have_one_target(const Identity& one, const Identity& other) {
  return one.fingerprint.value("target", Json()) == other.fingerprint.value("target", Json());
}

}  // namespace incompat::detail
