/// Running the methods again, at other inputs or on other models. Each copy is made once for all of them, so they share
/// its gradient and its pool; and what comes of it is remembered, so that scores share that.
#pragma once

#include "probe/memo.hpp"
#include "scores/scoring.hpp"

namespace incompat::detail {

/// A series of inputs near the probe's own.
struct Copies {
  std::string key;  ///< the same for the same series
  Index count;
  InputFill fill;
};

using TakeMap = std::function<void(std::size_t method, Index copy, const Vector& attribution)>;

/// Each of these must have its method.
void explain_copies(Probe& probe, const Copies& copies, const std::vector<Scored>& methods, const TakeMap& take);

/// Those of the attributions beside one that can be made again, and that one in any case.
[[nodiscard]] std::vector<Scored> methods_beside(const Scored& scored, bool on_other_model);

/// `make` gives one result for each of a list of methods. It is called for all that are beside `scored`, unless that
/// one has its result under this key already.
template <class Make>
[[nodiscard]] const auto& shared_by_methods(const Probe& probe, std::string_view key, const Scored& scored, Make make,
                                            bool on_other_model = false) {
  using Result = decltype(make(std::vector<Scored>()))::value_type;
  const auto name_of = [](const Scored& one) {
    return std::pair(one.method->label, hash_bytes(bytes_of(one.attribution->data(), one.attribution->size())));
  };
  auto& known = remembered(probe, key, [] { return std::map<std::pair<std::string, std::uint64_t>, Result>(); });
  if (!known.contains(name_of(scored))) {
    const std::vector<Scored> methods = methods_beside(scored, on_other_model);
    std::vector<Result> results = make(methods);
    for (std::size_t i = 0; i < methods.size(); ++i) known[name_of(methods[i])] = std::move(results[i]);
  }
  return known.at(name_of(scored));
}

/// The options of noisy copies: `samples`, `noise`, `radius`, `least` and `seed`. The first kind of noise is the
/// default.
[[nodiscard]] std::vector<Option> noise_options(Index samples, double radius, std::vector<std::string> kinds);
[[nodiscard]] Copies noisy_copies(Probe& probe, const Options& options);

/// For `ScoreKind::work` and `work_key`: one run of the method on each of those.
[[nodiscard]] double work_on_copies(const Probe& probe, const Options& options, const MethodChoice* method);
[[nodiscard]] std::string key_of_copies(const Options& options, const MethodChoice* method);

/// How far an attribution moves at each copy, as Euclidean lengths.
struct Moves {
  Vector plain;
  Vector by_entry;   ///< of the changes, each divided by the value that changed
  Vector of_scaled;  ///< between the maps, each divided by its largest size
};

[[nodiscard]] const Moves& moves_under(Probe& probe, const Copies& copies, const Scored& scored);

/// A divisor, with each exact 0 replaced by a millionth.
[[nodiscard]] inline Vector without_zeros(const Vector& values) { return (values.array() == 0).select(1e-6, values); }

/// A score that is the mean, or the largest, of a value for each copy, with its pseudo-values.
[[nodiscard]] Score mean_over_copies(const Vector& values);
[[nodiscard]] Score largest_over_copies(const Vector& values);

}  // namespace incompat::detail
