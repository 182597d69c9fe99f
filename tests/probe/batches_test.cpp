#include <doctest/doctest.h>

#include <boost/random/normal_distribution.hpp>
#include <condition_variable>
#include <mutex>

#include "incompat/incompat.hpp"
#include "model/mask_painter.hpp"
#include "sampling/random.hpp"

namespace incompat {
namespace {

TEST_CASE("normal draws are Boost's, bit for bit") {
  detail::Random ours(7, 3);
  detail::Random theirs(7, 3);
  boost::random::normal_distribution<double> normal;
  Vector expected(200'000);
  for (double& value : expected) value = normal(theirs);
  CHECK(ours.normals(expected.size()) == expected);
  CHECK(ours() == theirs());
}

TEST_CASE("a painted copy takes each entry from the input or from the baseline") {
  const Input input{.shape = {3, 20, 44}, .values = detail::Random(1, 0).uniforms(2640)};
  const Vector baseline = -detail::Random(1, 1).uniforms(2640);
  for (const char* kind : {"grid:2", "grid:3x5", "pixels", "entries"}) {
    const Features features(input, kind);
    BitRows kept(4, features.count());
    for (Index row = 0; row < 4; ++row) detail::Random(2, row).bernoulli(kept, row, 0.5);
    const MaskedInput scene{&input.shape, &input.values, &baseline, &features.owner(), 4};
    Rows plain(3, 2640);
    Rows turned(3, 2640);
    detail::MaskPainter<double>(scene).paint(kept, 1, 3, plain.data());
    detail::MaskPainter<double>(scene, true).paint(kept, 1, 3, turned.data());
    for (Index i = 0; i < 3; ++i) {
      const Vector is_kept = features.to_entries(kept.dense().row(i + 1));
      const Vector expected = (is_kept.array() == 1).select(input.values, baseline);
      CHECK(Vector(plain.row(i)) == expected);
      CHECK(Vector(turned.row(i).reshaped(3, 880).transpose().reshaped()) == expected);
    }
  }
}

TEST_CASE("the next inputs are made while a model on a device works") {
  std::mutex mutex;
  std::condition_variable changed;
  Index made = 0;
  bool waited_in_vain = false;
  const auto forward = [&](const Vector& x) {
    // Input i has the value 100 + i. All but the last wait here until the one after has been made.
    const auto i = static_cast<Index>(x[0]) - 100;
    std::unique_lock lock(mutex);
    if (i >= 0 && i < 5)
      waited_in_vain |= !changed.wait_for(lock, std::chrono::seconds(20), [&] { return made > i + 1; });
    return x;
  };
  const auto model = function_model(forward, {}, {.output = OutputKind::kValues, .device = "cuda"});
  Probe probe(*model, {.shape = {1}, .values = Vector::Ones(1)}, {.batch = 1});
  const Vector values = values_at(probe, 6, [&](Index i, auto row) {
    row[0] = 100 + static_cast<double>(i);
    const std::scoped_lock lock(mutex);
    ++made;
    changed.notify_all();
  });
  CHECK_FALSE(waited_in_vain);
  CHECK(made == 6);
  CHECK(values == Vector::LinSpaced(6, 100, 105));
}

}  // namespace
}  // namespace incompat
