// gpu_check meta                         builds batches on LibTorch's meta device, which rejects a stray CPU tensor
// gpu_check DEVICE DIGITS.pt RESNET.pt   compares the device with the CPU, and times ResNet-50 against the bare model
#include <ATen/Context.h>
#include <fmt/format.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/script.h>

#include <chrono>
#include <incompat/incompat.hpp>
#include <incompat/runtimes/torch.hpp>

#include "io/json.hpp"
#include "runtimes/torch/graphs.hpp"
#include "runtimes/torch/tensors.hpp"
#include "sampling/random.hpp"

namespace {

using namespace incompat;  // NOLINT(google-build-using-namespace): this is its program

Input random_input(const Shape& shape) {
  return {.shape = shape, .values = incompat::detail::Random(1, 0).uniforms(c10::multiply_integers(shape))};
}

bool builds_batches_on_meta() {
  const Input input = random_input({3, 8, 8});
  bool passed = true;
  for (const char* kind : {"grid:2", "entries"}) {
    const Features features(input, kind);
    const incompat::detail::MaskExpander expand({&input.shape, &input.values, &input.values, &features.owner(), 4},
                                                {.device = at::kMeta, .channels_last = true});
    for (const at::Tensor& batch :
         {expand(BitRows(5, features.count()), 1, 4), expand(Rows(Rows::Ones(5, features.count())), 1, 4)}) {
      passed = passed && batch.is_meta() && batch.sizes() == at::IntArrayRef{4, 3, 8, 8};
    }
  }
  return passed;
}

std::map<std::string, Vector> results_on(Model& model, bool with_report) {
  const Input input = random_input(model.info().input_shape.empty() ? Shape{3, 224, 224} : model.info().input_shape);
  Probe probe(model, input, {.target = 1});
  std::map<std::string, Vector> results{{"mask form", measure(probe, "deletion_infidelity", 40).form.form().b()},
                                        {"blended masks", explain(probe, "rise:samples=20").values},
                                        {"gradient", explain(probe, "gradient").values},
                                        {"gradcam", explain(probe, "gradcam:relu=no").values}};
  if (!with_report) return results;
  const auto pairs = incompat::detail::Json::parse(report(model, input).json())["inputs"][0]["pairs"];
  Vector& indices = results["report"] = Vector(pairs.size());
  for (Index i = 0; i < indices.size(); ++i) indices[i] = pairs[i]["index"];
  return results;
}

bool agrees(const std::string& path, const std::string& device, bool is_small) {
  const auto expected = results_on(*load_torchscript(path, {.device = "cpu"}), is_small);
  bool passed = true;
  for (const auto& [name, found] : results_on(*load_torchscript(path, {.device = device}), is_small)) {
    const double error = (found - expected.at(name)).norm() / expected.at(name).norm();
    // In a deep network, rounding puts some ReLUs on the other side of 0.
    const bool close = error <= (is_small ? 1e-3 : 2e-2);
    fmt::print("{}, {}: differs by {:.1e}{}\n", path, name, error, close ? "" : "  FAILED");
    passed = passed && close;
  }
  return passed;
}

double seconds_for(const std::function<void()>& work) {
  work();
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void time_against_bare_model(const std::string& path, const std::string& device) {
  const auto model = load_torchscript(path, {.device = device});
  const Input input = random_input({3, 224, 224});
  const Index batch = Probe(*model, input).batch();
  const Index batches = device == "cpu" ? 4 : 64;
  const double ours = seconds_for([&] {
    Probe probe(*model, input);
    static_cast<void>(measure(probe, "deletion_infidelity", batches * batch));
  });
  at::globalContext().setAllowTF32CuDNN(false);
  torch::jit::Module bare = incompat::detail::rearranged_copy(torch::jit::load(path, at::Device(device)), at::kFloat);
  const torch::jit::GraphOptimizerEnabledGuard unoptimised(false);
  const c10::InferenceMode inference;
  const at::Tensor x = at::rand({batch, 3, 224, 224}, at::Device(device)).contiguous(at::MemoryFormat::ChannelsLast);
  const double alone = seconds_for([&] {
    at::Tensor last;
    for (Index i = 0; i < batches; ++i) last = bare.forward({x}).toTensor();
    static_cast<void>(last.cpu());
  });
  const auto passes = static_cast<double>(batches * batch);
  fmt::print("ResNet-50 on {}, batch {}: {:.0f} passes/s, and the bare model {:.0f}\n", device, batch, passes / ours,
             passes / alone);
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> given(words + 1, words + count);
  if (given == std::vector<std::string>{"meta"}) return builds_batches_on_meta() ? 0 : 1;
  if (given.size() != 3) throw InvalidInput("usage: gpu_check DEVICE DIGITS.pt RESNET.pt");
  const bool small_agrees = agrees(given[1], given[0], true);
  const bool large_agrees = agrees(given[2], given[0], false);
  time_against_bare_model(given[2], given[0]);
  return small_agrees && large_agrees ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gpu_check FAILED: %s\n", error.what());
  return 1;
}
