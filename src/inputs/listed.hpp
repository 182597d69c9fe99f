#pragma once

#include "incompat/inputs/examples.hpp"
#include "io/zip.hpp"

namespace incompat::detail {

/// A given attribution's map for each input. An archive or a table is read once, and a .npy stack one item at a time.
class MapStack {
 public:
  /// Refuses a stack of another length, and names that leave an input without a map. The attribution and the inputs
  /// must outlive this.
  MapStack(const GivenAttribution& given, const std::vector<InputSource>& inputs);

  [[nodiscard]] Array at(Index position) const;

  /// A notice for the user, if a file's maps are paired with the inputs by their order.
  [[nodiscard]] std::optional<Notice> notice() const;

  [[nodiscard]] bool is_by_name() const { return !places_.empty(); }

 private:
  [[nodiscard]] const std::optional<Array>& whole() const { return given_->map ? given_->map : read_; }
  void list_folder();
  void read_rows();
  void open_archive();

  const GivenAttribution* given_;
  const std::vector<InputSource>* inputs_;
  std::optional<Array> read_;
  std::vector<Index> places_;  ///< of each input's map among the files, the members or the rows
  std::vector<std::filesystem::path> files_;
  std::shared_ptr<const std::string> bytes_;  ///< of an archive with a map for each name
  std::shared_ptr<const ZipReader> archive_;
  std::vector<std::string> members_;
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
  [[nodiscard]] std::vector<Notice> notices() const;

 private:
  const std::vector<InputSource>* sources_;
  const std::vector<Index>* targets_;
  std::vector<MapStack> maps_;
  Index position_ = -1;
};

}  // namespace incompat::detail
