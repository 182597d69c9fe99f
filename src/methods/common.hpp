/// What the built-in methods share. To add one, write a file with a function that returns a Method, and add its line to
/// methods.def.
#pragma once

#include "incompat/attribution/explain.hpp"
#include "inputs/geometry.hpp"
#include "methods/entries.hpp"
#include "probe/noise.hpp"
#include "probe/work.hpp"
#include "sampling/random.hpp"

namespace incompat::detail {

/// One pass for each of the `samples`.
[[nodiscard]] double work_of_samples(const Probe& probe, const Options& options);

/// The stream of a method, metric or score: its own name, and its `seed` option.
[[nodiscard]] std::uint64_t stream_for(const Probe& probe, const Options& options);
[[nodiscard]] Option seed_option();

/// Draw i is the input plus Gaussian noise, with these standard deviations.
[[nodiscard]] InputFill noisy_inputs(const Probe& probe, std::uint64_t stream, Vector sigmas);

/// Attributions from a value for each entry, which is also the raw map, or for each pixel.
[[nodiscard]] Attribution summed(const Probe& probe, Vector of_entries);
[[nodiscard]] Attribution averaged(const Probe& probe, Vector of_entries);
[[nodiscard]] Attribution averaged_pixels(const Probe& probe, const Rows& plane);

/// What a black-box method perturbs: the run's own features, unless those are pixels or an image's entries, or its
/// `grid` or `segments` option asks for others.
class Cells {
 public:
  Cells(const Probe& probe, const Options& options);

  /// `more`, after the options that choose the cells.
  [[nodiscard]] static std::vector<Option> options(std::vector<Option> more);

  [[nodiscard]] const Features& features() const { return own_ ? *own_ : probe_->features(); }
  [[nodiscard]] Index count() const { return features().count(); }

  /// Shares each cell's value among its entries, and sums those over the run's features.
  [[nodiscard]] Attribution attribution(const Vector& of_cells) const;
  [[nodiscard]] Matrix centres() const;

 private:
  const Probe* probe_;
  std::optional<Features> own_;
};

/// The rows of the file in a `masks` option, each with a value for each cell.
[[nodiscard]] Rows masks_from_file(const std::string& path, const Cells& cells);

/// The matrix that takes a line of values to another length, with pixel centres aligned. `filter` is bilinear, bicubic
/// or nearest.
[[nodiscard]] Matrix upsampling(Index from, Index to, std::string_view filter);

}  // namespace incompat::detail
