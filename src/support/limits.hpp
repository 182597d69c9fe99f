#pragma once

#include <cstdint>

/// What is refused before memory is taken. docs/files.md states each of these.
namespace incompat::limits {

inline constexpr std::int64_t kPixels = 100'000'000;
inline constexpr std::int64_t kArrayElements = std::int64_t{1} << 28;
inline constexpr std::int64_t kInputEntries = std::int64_t{1} << 25;
inline constexpr std::int64_t kFeatures = std::int64_t{1} << 22;
inline constexpr std::int64_t kDenseFeatures = 8192;
inline constexpr std::int64_t kInputs = 10'000'000;
inline constexpr std::int64_t kWorkers = 256;
inline constexpr std::int64_t kDraws = 10'000'000;
inline constexpr std::int64_t kSearchPasses = std::int64_t{1} << 24;
inline constexpr std::int64_t kMaskBits = std::int64_t{1} << 34;
inline constexpr std::int64_t kFileBytes = std::int64_t{1} << 31;
inline constexpr std::int64_t kImageBytes = std::int64_t{1} << 29;
inline constexpr std::int64_t kTextBytes = std::int64_t{1} << 28;

/// Deflate cannot expand its input further than this, so a header that claims more is false.
inline constexpr std::int64_t kDeflateRatio = 1032;

}  // namespace incompat::limits
