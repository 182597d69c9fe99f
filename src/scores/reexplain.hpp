/// Runs the methods again, at other inputs or on other models. All methods share each copy of the input, with its
/// gradient and its pool of masks. The results are cached, so that several scores can use them.
#pragma once

#include "scores/built_in.hpp"

namespace incompat::detail {

/// A series of inputs near the probe's own.
struct InputCopies {
  std::string key;  ///< identifies the series in caches
  Index count;
  InputFill fill;
};

using TakeMap = std::function<void(std::size_t method, Index copy, const Vector& attribution)>;

/// Runs every method on every copy, and passes each map to `take`. No item of `methods` may be a fixed map.
void explain_copies(Probe& probe, const InputCopies& copies, const std::vector<Scored>& methods, const TakeMap& take);

/// Returns the result for `scored` that is cached under `key`. On a miss, `make` takes `scored` and the input's other
/// attributions whose methods can be run again, so that one sweep over the copies serves them all, and returns a result
/// to cache for each. `on_other_model` leaves out the other methods that hold their own model.
template <class Make>
[[nodiscard]] const auto& cached_per_method(const Probe& probe, const std::string& key, const Scored& scored, Make make,
                                            bool on_other_model = false) {
  using Result = decltype(make(std::vector<Scored>()))::value_type;
  const auto name_of = [](const Scored& one) {
    return std::pair(one.method->label, hash_bytes(bytes_of(one.attribution->data(), one.attribution->size())));
  };
  auto& known = remembered(probe, key, [] { return std::map<std::pair<std::string, std::uint64_t>, Result>(); });
  if (known.contains(name_of(scored))) return known.at(name_of(scored));
  std::vector<Scored> methods{scored};
  if (scored.beside != nullptr) {
    for (const Scored& other : *scored.beside) {
      if (other.method == nullptr || other.method == scored.method) continue;
      if (!on_other_model || !other.method->entry->holds_its_model) methods.push_back(other);
    }
  }
  std::vector<Result> results = make(methods);
  for (std::size_t i = 0; i < methods.size(); ++i) known[name_of(methods[i])] = std::move(results[i]);
  return known.at(name_of(scored));
}

/// Declares the options that `noisy_copies` reads. The first of `kinds` is the default noise.
[[nodiscard]] std::vector<Option> noise_options(Index samples, double radius,
                                                std::vector<std::string> kinds = {"uniform", "normal", "positive"});
[[nodiscard]] InputCopies noisy_copies(Probe& probe, const Options& options);

/// These serve as `ScoreKind::work` and `work_key` for a score that runs the method once on each copy.
[[nodiscard]] double work_on_copies(const Probe& probe, const Options& options, const MethodChoice* method);
[[nodiscard]] std::string key_of_copies(const Options& options, const MethodChoice* method);

/// The Euclidean norm of an attribution's change at each copy.
struct MapChanges {
  Vector absolute;
  Vector relative;               ///< with each feature's change divided by its original value
  Vector relative_where_active;  ///< the same without the inert features
  Vector normalised;             ///< with each map first divided by its largest magnitude
};

[[nodiscard]] const MapChanges& map_changes_at(Probe& probe, const InputCopies& copies, const Scored& scored);

/// Replaces each exact 0 by 1e-6.
[[nodiscard]] inline Vector safe_divisor(const Vector& values) { return (values.array() == 0).select(1e-6, values); }

/// Returns the method for its n-th repeated run. A random control gets a new seed, since repeating its draws would make
/// it look perfectly robust.
[[nodiscard]] inline MethodChoice reseeded_if_control(MethodChoice method, Index run) {
  if (method.entry->is_control && is_random(method)) method.options.set("seed", method.options.count("seed") + 1 + run);
  return method;
}

}  // namespace incompat::detail
