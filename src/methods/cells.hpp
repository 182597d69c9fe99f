/// The cells that a black-box method perturbs.
#pragma once

#include "incompat/attribution/method.hpp"

namespace incompat::detail {

/// The cells are the run's own features by default. Pixels and an image's entries are too many, so they get a grid. The
/// options `grid` and `segments` override both.
class Cells {
 public:
  Cells(const Probe& probe, const Options& options);

  /// Returns a method's own options, followed by `grid` and `segments`.
  [[nodiscard]] static std::vector<Option> options(std::vector<Option> more);

  [[nodiscard]] const Features& features() const { return own_ ? *own_ : probe_->features(); }
  [[nodiscard]] Index count() const { return features().count(); }

  /// Converts a value for each cell to an attribution on the run's features.
  [[nodiscard]] Attribution attribution(const Vector& of_cells) const;
  [[nodiscard]] Matrix centres() const;

 private:
  const Probe* probe_;
  std::optional<Features> own_;
};

/// Reads the file of a `masks` option, and returns a row of cells for each mask.
[[nodiscard]] Rows masks_from_file(const Probe& probe, const std::string& path, const Cells& cells);

}  // namespace incompat::detail
