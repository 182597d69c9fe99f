#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace incompat::detail {

/// The SplitMix64 finaliser: a bijection in which every input bit reaches every output bit.
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 27U)) * 0x94D049BB133111EBU;
  return x ^ (x >> 31U);
}

inline constexpr std::uint64_t kGoldenGamma = 0x9E3779B97F4A7C15U;

constexpr std::uint64_t combine(std::uint64_t state, std::uint64_t value) {
  return scramble(scramble(state + kGoldenGamma) ^ value);
}

/// Unlike std::hash, this hash is the same in every run and release. Random streams and run folders rely on that.
inline std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t state = 0) {
  state = combine(state, bytes.size());
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], std::min<std::size_t>(8, bytes.size() - at));
    state = scramble(state ^ word) + kGoldenGamma;
  }
  return scramble(state);
}

/// Spells a hash as it is stored.
inline std::string hex(std::uint64_t hash) { return fmt::format("{:016x}", hash); }

template <class T>
std::string_view bytes_of(const T* values, std::size_t count) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

}  // namespace incompat::detail
