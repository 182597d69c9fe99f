#include "scores/reexplain.hpp"

namespace incompat::detail {
namespace {

std::string key_of_noise(const Options& options) {
  return fmt::format("{} copies, {} noise from {} to {}, seed {}", options.count("samples"), options.text("noise"),
                     options.number("least"), options.number("radius"), options.count("seed"));
}

std::vector<Vector> maps_at(std::span<Probe> copies, const MethodChoice& method, Index first) {
  require_abilities(*method.entry, copies[0].abilities());
  std::vector<Vector> maps;
  if (!method.entry->run_together) {
    for (Probe& copy : copies)
      maps.push_back(explain(copy, reseeded_if_control(method, first + std::ssize(maps))).values);
    return maps;
  }
  maps = method.entry->run_together(copies, method.options);
  const auto fits = [&](const Vector& map) { return map.size() == copies[0].features().count() && map.allFinite(); };
  require(maps.size() == copies.size() && std::ranges::all_of(maps, fits),
          "{} did not give a finite map for each copy of the input. Check its scale.", method.label);
  return maps;
}

}  // namespace

void explain_copies(Probe& probe, const InputCopies& copies, const std::vector<Scored>& methods, const TakeMap& take) {
  const auto any_has = [&](bool Method::* trait) {
    return std::ranges::any_of(methods, [&](const Scored& one) { return (*one.method->entry).*trait; });
  };
  Eigen::RowVectorXd values(probe.input().values.size());
  for (Index first = 0; first < copies.count; first += probe.batch()) {
    std::vector<Probe> nearby;
    for (Index i = first; i < std::min(copies.count, first + probe.batch()); ++i) {
      copies.fill(i, values);
      nearby.push_back(probe.moved_to(values));
    }
    if (any_has(&Method::reads_gradient) && probe.abilities().gradients) fetch_gradients(nearby);
    if (any_has(&Method::values_are_effects)) fetch_values(nearby);
    for (std::size_t m = 0; m < methods.size(); ++m) {
      const MethodChoice& method = *methods[m].method;
      const std::vector<Vector> maps = maps_at(nearby, method, first);
      for (Index i = 0; i < std::ssize(maps); ++i) take(m, first + i, maps[i]);
    }
  }
}

std::vector<Option> noise_options(Index samples, double radius, std::vector<std::string> kinds) {
  return {count_option("samples", samples, "noisy copies of the input"),
          word_option("noise", std::move(kinds),
                      "on each entry: within the radius, with it as its spread, or from the least to it"),
          number_option("radius", radius, "of the noise", 0, 1e30),
          number_option("least", 0, "of positive noise", 0, 1e30), seed_option()};
}

InputCopies noisy_copies(Probe& probe, const Options& options) {
  // All robustness scores use one stream, so that they share copies and the mean sensitivity never exceeds the maximum.
  const std::uint64_t stream = probe.stream(fmt::format("own_sensitivity/{}", options.count("seed")));
  const Vector units = noise_units(probe, NoiseUnit::kOne);
  const Vector radii = options.number("radius") * units;
  const Vector least = options.number("least") * units;
  const auto fill = [=, &input = probe.input().values, noise = options.text("noise")](
                        Index draw, Eigen::Ref<Eigen::RowVectorXd> row) {
    Random random(stream, draw);
    if (noise == "normal") {
      row = input + radii.cwiseProduct(random.normals(input.size()));
    } else if (noise == "positive") {
      row = input + least + (radii - least).cwiseProduct(random.uniforms(input.size()));
    } else {
      row = input.array() + radii.array() * (2 * random.uniforms(input.size()).array() - 1);
    }
  };
  return {key_of_noise(options), options.count("samples"), fill};
}

double work_on_copies(const Probe& probe, const Options& options, const MethodChoice* method) {
  return method == nullptr ? 0 : options.number("samples") * work_of(probe, *method);
}

std::string key_of_copies(const Options& options, const MethodChoice* method) {
  if (method == nullptr) return "";
  return fmt::format("{} for {}", key_of_noise(options), method->entry->reads_gradient ? "a gradient" : method->label);
}

const MapChanges& map_changes_at(Probe& probe, const InputCopies& copies, const Scored& scored) {
  return cached_per_method(probe, "moves at " + copies.key, scored, [&](const std::vector<Scored>& methods) {
    const Vector unset = Vector::Zero(copies.count);
    std::vector<MapChanges> changes(methods.size(), {unset, unset, unset, unset});
    const Order active = probe.active(probe.features());
    std::vector<Vector> divisors;
    std::vector<Vector> scaled;
    for (const Scored& one : methods) {
      divisors.push_back(safe_divisor(*one.attribution));
      scaled.push_back(scaled_by_max(*one.attribution));
    }
    explain_copies(probe, copies, methods, [&](std::size_t m, Index copy, const Vector& values) {
      const Vector change = values - *methods[m].attribution;
      changes[m].absolute[copy] = change.blueNorm();
      const Vector relative = change.cwiseQuotient(divisors[m]);
      changes[m].relative[copy] = relative.norm();
      changes[m].relative_where_active[copy] = relative(active).norm();
      changes[m].normalised[copy] = (scaled_by_max(values) - scaled[m]).norm();
    });
    return changes;
  });
}

}  // namespace incompat::detail
