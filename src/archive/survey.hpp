/// Shards of one run study different inputs, so nothing in their results shows that they belong together. Each
/// therefore also notes a few things about the whole list, which `merge` compares.
#pragma once

#include "archive/checks.hpp"
#include "inputs/listed.hpp"

namespace incompat::detail {

/// The results of the model and of the user's functions on the first input of the whole list that could be read.
/// Its checks leave out a model or a function that disagrees with itself.
struct Witness : Checks {
  std::string identity;
};

struct Survey {
  // Hashes of the whole list.
  std::string names{};
  std::string targets{};
  std::string maps{};

  /// The keys of some inputs, by position. Items of a stack are named by position, so only these show their order.
  std::map<Index, std::string> samples{};

  std::optional<Witness> witness{};
};

/// Makes a Survey as the inputs go by.
class Surveyor {
 public:
  /// `listed` is null for a stream, whose targets and maps are then seen only in the samples.
  Surveyor(const ListedExamples* listed, std::optional<Index> size);

  void see_name(Index position, const std::string& name);

  [[nodiscard]] bool wants_sample(Index position) const;
  void see_sample(Index position, const Example& example) { samples_[position] = key_of(example); }

  [[nodiscard]] bool wants_witness() const { return !witness_; }
  void see_witness(const Example& example, Probe& probe, const Request& request);

  /// Call this at the end of the list, since only a survey of the whole list can be compared with another.
  [[nodiscard]] Survey survey() const;

 private:
  const ListedExamples* listed_;
  Index stride_;
  std::uint64_t names_ = 0;
  std::uint64_t targets_ = 0;
  std::uint64_t maps_ = 0;
  std::map<Index, std::string> samples_;
  std::optional<Witness> witness_;
};

/// What differs between two shards' lists, models or functions; empty if nothing does.
[[nodiscard]] std::vector<std::string> differences(const Survey& one, const Survey& other, const Rounding& rounding);

[[nodiscard]] Json json_of(const Survey& survey);
[[nodiscard]] Survey survey_in(const Json& json);

}  // namespace incompat::detail
