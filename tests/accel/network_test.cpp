// The kernels, shared activations, repeated pixels and the cut of a trunk, against plain sums in double precision.
#include <random>

#include "accel/recorder.hpp"
#include "accel/shared_activations.hpp"
#include "accel/winograd.hpp"
#include "support.hpp"

namespace network_test {
namespace {

using namespace incompat;                 // NOLINT(google-build-using-namespace)
using namespace incompat::detail::accel;  // NOLINT(google-build-using-namespace)

class Maker {
 public:
  Maker(unsigned seed, Extent input) : recorder(input), engine_(seed) {}

  Index among(std::initializer_list<Index> choices) { return choices.begin()[engine_() % choices.size()]; }

  std::vector<float> numbers(Index count, float size = 1) {
    std::vector<float> values(count);
    for (float& value : values) value = std::uniform_real_distribution<float>(-size, size)(engine_);
    return values;
  }

  static Operand number(Index value) { return {.numbers = {static_cast<float>(value)}}; }

  Index convolve(Index input, Shape shape, Index stride = 1, Index dilation = 1, Index groups = 1) {
    const Index reads = shape[1] * shape[2] * shape[3];
    const Operands operands{
        {"input", {.value = input}},
        {"weight", {.shape = shape, .numbers = numbers(shape[0] * reads, 2 / std::sqrt(static_cast<float>(reads)))}},
        {"bias", {.numbers = numbers(shape[0], 0.2F)}},
        {"stride", number(stride)},
        {"padding", number(shape[2] / 2 * dilation)},
        {"dilation", number(dilation)},
        {"groups", number(groups)}};
    return recorder.record("conv2d", operands).value();
  }

  Index apply(std::string_view name, Index input, Operands more = {}) {
    more["self"] = {.value = input};
    return recorder.record(name, more).value();
  }

  Recorder recorder;

 private:
  std::mt19937 engine_;
};

/// A stem, a pooling, a block that suits Winograd's sums, and a depthwise one.
std::vector<Layer> random_trunk(unsigned seed, const Extent& input) {
  Maker make(seed, input);
  const Index side = make.among({3, 5});
  const Index width = make.among({32, 64, 160});
  Index x = make.convolve(0, {width, input.channels, side, side}, make.among({1, 2}), make.among({1, 2}));
  x = make.apply(seed % 2 == 0 ? "max_pool2d" : "avg_pool2d", make.apply("relu_", x),
                 {{"kernel_size", Maker::number(3)}, {"stride", Maker::number(2)}, {"padding", Maker::number(1)}});
  x = make.apply("relu", make.apply("add", x, {{"other", {.value = make.convolve(x, {width, width, 3, 3})}}}));
  const Index odd = make.among({5, 19});
  x = make.apply("relu6", make.convolve(x, {odd, width, 1, 1}));
  make.recorder.note_outside_read(make.convolve(x, {odd, 1, 3, 3}, make.among({1, 2}), 1, odd));
  return std::move(make.recorder).finish().value().layers;
}

double window_at(const Layer& layer, const Vector& input, Index y, Index x, Index channel) {
  const auto& [down, across] = layer.window;
  double result = layer.kind == Layer::Kind::kMaximum ? -HUGE_VAL : 0;
  for (Index tap = 0; tap < layer.window.taps(); ++tap) {
    const Index row = y * down.stride - down.padding + tap / across.size * down.dilation;
    const Index column = x * across.stride - across.padding + tap % across.size * across.dilation;
    if (row < 0 || row >= layer.from.height || column < 0 || column >= layer.from.width) continue;
    const Index inputs = layer.from.channels;
    const auto pixel = input.segment((row * layer.from.width + column) * inputs, inputs);
    if (layer.kind == Layer::Kind::kMaximum) result = std::max(result, pixel[channel]);
    if (layer.kind == Layer::Kind::kDepthwise) result += pixel[channel] * layer.weights[tap * inputs + channel];
    if (layer.kind == Layer::Kind::kConvolution)
      result +=
          pixel.dot(Floats::Map(&layer.weights[(channel * layer.window.taps() + tap) * inputs], inputs).cast<double>());
  }
  return result;
}

Vector plain_result(const std::vector<Layer>& layers, const Vector& image) {
  std::vector<Vector> values{image};
  for (const Layer& layer : layers) {
    const Extent& to = layer.to;
    values.emplace_back(Vector::NullaryExpr(to.size(), [&](Index i) {
                          const auto [pixel, channel] = std::ldiv(i, to.channels);
                          const double sum =
                              window_at(layer, values[layer.input], pixel / to.width, pixel % to.width, channel) +
                              layer.bias[channel] + (layer.residual ? values[*layer.residual][i] : 0);
                          return std::clamp<double>(sum, layer.low, layer.high);
                        }).eval());
  }
  return values.back();
}

Floats random_floats(unsigned seed, Index count) { return Floats::Map(Maker(seed, {}).numbers(count).data(), count); }

bool is_near(const float* found, const Vector& expected) {
  return (Floats::Map(found, expected.size()).cast<double>() - expected).cwiseAbs().maxCoeff() <=
         1e-5 * expected.cwiseAbs().maxCoeff();
}

TEST_CASE("a trunk gives the plain sums, through Winograd's too") {
  for (unsigned seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    const Extent input{3, 13 + seed, 21 - seed};
    Network network(random_trunk(seed, input));
    REQUIRE(network.layers().size() == 5);  // every sum and activation has joined another layer
    REQUIRE(supports_winograd(network.layers()[2]));
    const Floats images = random_floats(seed, 3 * input.size());
    const float* found = network.forward(3, [&](Index, float* pixels) { std::ranges::copy(images, pixels); });
    for (Index i = 0; i < 3; ++i) {
      CHECK(is_near(found + i * network.result().size(),
                    plain_result(network.layers(), images.segment(i * input.size(), input.size()).cast<double>())));
    }
  }
}

TEST_CASE("a trunk's gradient is the slope of the plain sums") {
  for (unsigned seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    const Extent input{2, 14, 11 + seed};
    Network network(random_trunk(seed, input));
    const Floats image = random_floats(seed, input.size());
    const Floats weights = random_floats(seed + 10, network.result().size());
    const float* gradient = network.gradient(
        1, [&](Index, float* pixels) { std::ranges::copy(image, pixels); },
        [&](const float*, float* result_gradient) { std::ranges::copy(weights, result_gradient); });
    constexpr double kStep = 1e-8;  // so short that no ReLU turns
    const Vector direction = random_floats(seed + 20, input.size()).cast<double>();
    const Vector change = plain_result(network.layers(), image.cast<double>() + kStep * direction) -
                          plain_result(network.layers(), image.cast<double>());
    const Vector found = Floats::Map(gradient, input.size()).cast<double>();
    CHECK(std::abs(found.dot(direction) - weights.cast<double>().dot(change) / kStep) < 1e-4 * found.norm());
  }
}

TEST_CASE("shared activations give each mask's result, at every depth") {
  for (unsigned seed = 0; seed < 4; ++seed) {
    CAPTURE(seed);
    const Extent input{3, 18, 24};
    Network network(random_trunk(seed, input));
    MaskedImage image{random_floats(seed, input.size()), random_floats(seed + 1, input.size()), {}};
    for (Index entry = 0; entry < input.size(); ++entry) {
      const auto [row, column] = std::ldiv(entry / 3, input.width);
      image.owner.push_back(static_cast<std::int32_t>(row / 9 * 3 + column / 8));
      if (image.owner.back() == 4) image.baseline[entry] = image.input[entry];  // an inert one
    }
    BitRows kept(3, 6);
    for (const auto& [row, feature] : {std::pair{0, 0}, {0, 3}, {1, 1}, {1, 2}, {1, 5}, {2, 4}}) kept.set(row, feature);

    std::vector<Vector> expected;
    for (Index row = 0; row < 3; ++row) {
      const auto entry = [&](Index j) -> double {
        return kept(row, image.owner[j]) ? image.input[j] : image.baseline[j];
      };
      expected.push_back(plain_result(network.layers(), Vector::NullaryExpr(input.size(), entry)));
    }
    SharedActivations shared(network, image);
    CHECK(shared.depth() == 0);
    for (const Index masks : {1, 4, 8, 30, 200}) {
      shared.prepare_for(masks);
      const float* found = shared.forward(kept, 0, 3);
      for (Index row = 0; row < 3; ++row) CHECK(is_near(found + row * network.result().size(), expected[row]));
    }
    CHECK(shared.depth() == 5);
  }
}

/// Each image is the one before with a square of 2 × 2 pixels redrawn, except the last, which repeats it whole.
Floats chain_of_images(unsigned seed, const Extent& extent, Index count) {
  std::mt19937 engine(seed);
  Floats images = random_floats(seed, extent.size()).replicate(count, 1);
  for (Index image = 1; image < count; ++image) {
    auto own = images.segment(image * extent.size(), extent.size());
    own = images.segment((image - 1) * extent.size(), extent.size());
    if (image == count - 1) break;
    const auto top = static_cast<Index>(engine() % (extent.height - 1));
    const auto left = static_cast<Index>(engine() % (extent.width - 1));
    for (const Index row : {top, top + 1}) {
      own.segment((row * extent.width + left) * extent.channels, 2 * extent.channels) =
          4 * random_floats(engine(), 2 * extent.channels);
    }
  }
  return images;
}

TEST_CASE("a chain of small changes gives the plain sums, from fewer pixels") {
  constexpr Index kImages = 5;
  for (unsigned seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    const Extent input{3, 21 + seed, 38 - seed};
    Network network(random_trunk(seed, input));
    const Floats images = chain_of_images(seed, input, kImages);
    const float* found = network.forward(kImages, [&](Index, float* pixels) { std::ranges::copy(images, pixels); });
    for (Index i = 0; i < kImages; ++i) {
      CHECK(is_near(found + i * network.result().size(),
                    plain_result(network.layers(), images.segment(i * input.size(), input.size()).cast<double>())));
    }
    for (Index value = 1; value <= std::ssize(network.layers()); ++value)
      CHECK(network.new_pixels_in(value) <= (kImages - 1) * network.extent_of(value).pixels());
  }
}

TEST_CASE("a window of zeros gives exactly the bias, whatever else its tile holds") {
  const Extent input{32, 7, 9};
  Maker make(0, input);
  make.recorder.note_outside_read(make.convolve(make.convolve(0, {32, 32, 3, 3}), {32, 32, 3, 3}));
  const Layer layer = std::move(make.recorder).finish().value().layers[0];
  Network network({layer});
  REQUIRE(supports_winograd(layer));
  for (Index lit = 0; lit < input.pixels(); ++lit) {
    CAPTURE(lit);
    // One entry is not zero. The second image is blank, so it repeats all that did not see that entry.
    Floats images = Floats::Zero(2 * input.size());
    images[lit * input.channels + lit % input.channels] = 1000.1F;
    const float* found = network.forward(2, [&](Index, float* pixels) { std::ranges::copy(images, pixels); });
    const Vector expected = plain_result(network.layers(), images.head(input.size()).cast<double>());
    CHECK(is_near(found, expected));
    const Floats blank = Floats::Map(layer.bias.data(), layer.to.channels).replicate(input.pixels(), 1);
    CHECK((Floats::Map(found + blank.size(), blank.size()).array() == blank.array()).all());
  }
}

TEST_CASE("only the pixels that see a change are computed again") {
  const Extent input{32, 12, 12};
  Maker make(0, input);
  const Index twice = make.convolve(make.convolve(0, {32, 32, 3, 3}), {32, 32, 3, 3});
  make.recorder.note_outside_read(make.convolve(twice, {32, 32, 1, 1}, 2));
  Network network(std::move(make.recorder).finish().value().layers);
  const auto new_pixels = [&](const Floats& images) {
    static_cast<void>(network.forward(2, [&](Index, float* pixels) { std::ranges::copy(images, pixels); }));
    return std::vector{network.new_pixels_in(1), network.new_pixels_in(2), network.new_pixels_in(3)};
  };

  Floats images = random_floats(0, input.size()).replicate(2, 1);
  images[input.size() + (6 * input.width + 6) * input.channels + 31] += 1;
  // The change spreads to rows 5 to 7, then 4 to 8, of which a stride of 2 reads three. So it does across.
  CHECK(new_pixels(images) == std::vector<Index>{144 + 9, 144 + 25, 36 + 9});
  CHECK(new_pixels(random_floats(1, 2 * input.size())) == std::vector<Index>{2 * 144, 2 * 144, 2 * 36});
}

TEST_CASE("a trunk ends at the last value that is all that the rest reads") {
  const auto operators_before = [](bool reads_shortcut) {
    Maker make(0, {32, 4, 4});
    const Index shortcut = make.convolve(make.convolve(0, {32, 32, 3, 3}), {32, 32, 3, 3});
    const Index branch = make.convolve(shortcut, {32, 32, 3, 3});
    CHECK(!make.recorder.record("gelu", {{"self", {.value = branch}}}));
    if (reads_shortcut) CHECK(!make.recorder.record("relu", {{"self", {.value = shortcut}}}));
    return std::move(make.recorder).finish().value().operators;
  };
  CHECK(operators_before(false) == 3);
  CHECK(operators_before(true) == 2);
}

}  // namespace
}  // namespace network_test
