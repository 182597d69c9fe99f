// Several inputs at once. `tools/dev races` runs these cases under ThreadSanitizer.
#include <thread>
#include <utility>

#include "accel/accelerate.hpp"
#include "support.hpp"
#include "support/calling_thread.hpp"
#include "support/interrupt.hpp"
#include "support/workers.hpp"

namespace incompat::test {
namespace {

constexpr Index kSideOfImage = 8;

/// A smooth function of an image, with one weight. It is not thread-safe, and notes each call.
class NotedModel : public detail::accel::Rewritable {
 public:
  explicit NotedModel(double scale = 1)
      : Rewritable({.output = OutputKind::kValues, .has_gradients = true}), scale_(scale) {}

  Outputs forward(const Shape& /*shape*/, const Rows& inputs) override {
    note(inputs);
    return {scale_ * (inputs.rowwise().sum() / 8).array().sin() + inputs.col(0).array() * inputs.col(63).array()};
  }

  Rows gradient(const Shape& shape, const Rows& inputs, const OutputWeights& weights) override {
    const Vector factors = weights(forward(shape, inputs).values).col(0);
    Rows slopes = (scale_ / 8 * (inputs.rowwise().sum() / 8).array().cos()).replicate(1, inputs.cols());
    slopes.col(0) += inputs.col(63);
    slopes.col(63) += inputs.col(0);
    return factors.asDiagonal() * slopes;
  }

  std::vector<WeightTensor> weights() override { return {{"scale.weight", {1, 1}}}; }
  Vector values_of_weights(const std::string& /*name*/) override { return vector_of({scale_}); }
  std::shared_ptr<Model> with_weights(const std::map<std::string, Vector>& replaced) override {
    return std::make_shared<NotedModel>(replaced.begin()->second[0]);
  }

  std::optional<detail::accel::TrunkAndHead> split(const Shape& /*shape*/) override { return std::nullopt; }

  /// This rewrite is wrong, so every input drops it.
  std::shared_ptr<Model> rearranged(const Shape& /*shape*/) override {
    return std::make_shared<NotedModel>(2 * scale_);
  }

  std::multiset<std::pair<Index, double>> batches;  ///< the size and the sum of each
  std::set<std::thread::id> threads;
  std::function<void(const Rows&)> on_call = [](const Rows&) {};

 private:
  void note(const Rows& inputs) {
    batches.emplace(inputs.rows(), inputs.sum());
    threads.insert(std::this_thread::get_id());
    on_call(inputs);
  }

  double scale_;
};

/// Every entry of image i lies between i and i + 1.
std::vector<InputSource> numbered_images(Index count) {
  std::vector<InputSource> inputs;
  for (Index i = 0; i < count; ++i) {
    inputs.push_back({"image-" + std::to_string(i), [i] {
                        const Vector values =
                            Random(5, i).uniforms(kSideOfImage * kSideOfImage).array() + static_cast<double>(i);
                        return input_of({1, kSideOfImage, kSideOfImage}, values);
                      }});
  }
  return inputs;
}

bool is_batch_of(const Rows& inputs, double image) {
  return inputs.rows() > 4 && inputs.maxCoeff() > image && inputs.maxCoeff() < image + 1;
}

ReportOptions on_workers(Index workers) {
  return {.probe = {.features = "grid:4"},
          .metrics = {"deletion_infidelity", "insertion_infidelity"},
          .methods = {{"occlusion", "random"}},
          .scores = {"deletion_auc", "insertion_auc"},
          .samples = 64,
          .search = Search{128},
          .workers = workers};
}

}  // namespace

TEST_CASE("workers: 1, 2 and 8 give one report, from the same batches, all on the calling thread") {
  const std::set<std::thread::id> caller{std::this_thread::get_id()};
  for (const bool accelerates : {false, true}) {
    std::string expected;
    std::multiset<std::pair<Index, double>> expected_batches;
    for (const Index workers : {1, 2, 8}) {
      const auto noted = std::make_shared<NotedModel>();
      const std::shared_ptr<Model> model =
          accelerates ? std::shared_ptr<Model>(detail::accel::accelerate(noted)) : noted;
      std::set<std::thread::id> of_entries;
      ReportOptions options{.probe = {.features = "grid:4"}, .samples = 64, .search = Search{256}, .workers = workers};
      options.methods = {{"gradient_input", "smoothgrad:samples=8", "hsic:samples=64", "mine", "random"}};
      options.scores = {"deletion_auc", "insertion_auc", "model_randomisation", "road"};
      options.registry.add(method_of("mine", [&](const Input& input, Index /*target*/) {
        of_entries.insert(std::this_thread::get_id());
        return Array{input.shape, input.values};
      }));
      options.on_progress = [&](const Progress&) { of_entries.insert(std::this_thread::get_id()); };
      const Report result = report(*model, numbered_images(6), options);
      REQUIRE(result.size() == 6);
      CHECK(noted->threads == caller);
      CHECK(of_entries == caller);
      if (workers == 1) std::tie(expected, expected_batches) = std::pair(result.json(), noted->batches);
      CHECK(result.json() == expected);
      CHECK(noted->batches == expected_batches);
    }
  }
}

TEST_CASE("workers: a stream is read no further ahead than they need, and progress never falls back") {
  NotedModel model;
  std::vector<InputSource> inputs = numbered_images(12);
  Index loaded = 0;
  for (InputSource& input : inputs) input.load = [&loaded, load = input.load] { return ++loaded, load(); };
  ReportOptions options = on_workers(4);
  std::vector<double> fractions;
  Index most_in_hand = 0;
  options.on_progress = [&](const Progress& now) {
    fractions.push_back(now.fraction);
    most_in_hand = std::max(most_in_hand, loaded - now.inputs_done);
  };
  static_cast<void>(report(model, inputs, options));
  CHECK(most_in_hand >= 4);
  CHECK(most_in_hand <= 6);
  CHECK(std::ranges::is_sorted(fractions));
  CHECK(fractions.back() > 0.95);
}

TEST_CASE("workers: failures are listed in the inputs' order") {
  NotedModel model;
  model.on_call = [](const Rows& inputs) {
    if (is_batch_of(inputs, 1)) throw InvalidInput("the model failed.");
  };
  std::vector<InputSource> inputs = numbered_images(5);
  inputs[2].load = []() -> Input { throw InvalidInput("no such file."); };
  const Report result = report(model, inputs, on_workers(4));
  CHECK(result.size() == 3);
  REQUIRE(result.failures() == 2);
  CHECK(result.failed()[0].name == "image-1");
  CHECK(result.failed()[1].name == "image-2");
}

TEST_CASE("workers: an interrupt stops them all at once, and the run resumes to the same report") {
  const Scratch scratch;
  NotedModel model;
  const std::string whole = report(model, numbered_images(8), on_workers(1)).json();
  const std::size_t all_calls = std::exchange(model.batches, {}).size();

  ReportOptions options = on_workers(3);
  options.folder = scratch.path;
  Index interrupts = 0;
  model.on_call = [&](const Rows& inputs) {
    if (interrupts > 0 || is_batch_of(inputs, 6)) throw std::logic_error(std::to_string(++interrupts));
  };
  CHECK_THROWS_WITH_AS(static_cast<void>(report(model, numbered_images(8), options)), "1", std::logic_error);
  CHECK(interrupts == 1);
  CHECK(merge({scratch.path}, {.partial = true}).size() >= 3);

  model.on_call = [](const Rows&) {};
  model.batches.clear();
  CHECK(report(model, numbered_images(8), options).json() == whole);
  CHECK(model.batches.size() < all_calls * 3 / 4);
}

TEST_CASE("workers: a random model's inputs go one after another, so that its own seed fixes the report") {
  const auto with = [](Index workers) {
    Random noise(1, 0);
    const auto model = scalar_model([&](const Vector& x) { return std::sin(x.sum()) + 0.02 * noise.uniform(); });
    return report(*model, numbered_images(3), on_workers(workers)).json();
  };
  CHECK(with(3) == with(1));
}

TEST_CASE("workers: a task that only computes is stopped too") {
  std::atomic<bool> has_started = false;
  bool was_unwound = false;
  {
    detail::Workers workers;
    workers.start([&] {
      const std::shared_ptr<void> on_leaving(nullptr, [&](void*) { was_unwound = true; });
      has_started = true;
      while (true) detail::allow_interrupt();
    });
    while (!has_started) static_cast<void>(workers.serve());
  }
  CHECK(was_unwound);
}

TEST_CASE("workers: their number is refused outside its limits") {
  NotedModel model;
  for (const Index workers : {0, -1, 257}) {
    CHECK_THROWS_WITH_AS(static_cast<void>(report(model, numbered_images(2), on_workers(workers))),
                         doctest::Contains("--workers is"), InvalidInput);
  }
}

}  // namespace incompat::test
