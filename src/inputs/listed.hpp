#pragma once

#include "incompat/inputs/examples.hpp"

namespace incompat::detail {

/// A given attribution's map for each input. An archive or a table is read once, and a .npy stack one item at a time.
class MapStack {
 public:
  /// Refuses a stack of another length. The attribution must outlive this.
  MapStack(const GivenAttribution& given, Index inputs);

  [[nodiscard]] Array at(Index position) const;

 private:
  [[nodiscard]] const std::optional<Array>& whole() const { return given_->map ? given_->map : read_; }

  const GivenAttribution* given_;
  Index inputs_;
  std::optional<Array> read_;
};

/// A list of sources, with their targets and maps, as a stream. Unlike other streams it can also be read out of turn.
class ListedExamples final : public ExampleStream {
 public:
  /// `targets` has one for each source, or none. All three must outlive this.
  ListedExamples(const std::vector<InputSource>& sources, const std::vector<Index>& targets,
                 const std::vector<GivenAttribution>& attributions);

  std::optional<std::string> next() override;
  Example load() override { return at(position_); }
  std::optional<Index> size() const override { return count(); }

  [[nodiscard]] Index count() const { return std::ssize(*sources_); }
  [[nodiscard]] const std::string& name_at(Index position) const { return (*sources_)[position].name; }
  [[nodiscard]] std::optional<Index> target_at(Index position) const;
  [[nodiscard]] std::vector<Array> maps_at(Index position) const;
  [[nodiscard]] Example at(Index position) const;

 private:
  const std::vector<InputSource>* sources_;
  const std::vector<Index>* targets_;
  std::vector<MapStack> maps_;
  Index position_ = -1;
};

}  // namespace incompat::detail
