#include <incompat/tool/tool.hpp>

#include "support.hpp"

namespace incompat::test {
namespace {

class LinearHost final : public tool::Host {
 public:
  std::unique_ptr<Model> load_model(const std::filesystem::path& file, const RuntimeOptions& /*options*/) override {
    asked_for = file;
    return linear_model(vector_of({1, 2, 3}));
  }

  std::filesystem::path asked_for;
};

}  // namespace

TEST_CASE("the tool runs as a call, on the models of its host") {
  const Scratch scratch;
  const std::string input = scratch.path / "x.npy";
  const std::string out = scratch.path / "out";
  write_npy(input, Array::of(Vector::Ones(3)));
  LinearHost host;
  CHECK(tool::run({"report", "--model", "mine", "--input", input, "--stack", "no", "--out", out, "--quiet"}, host) ==
        0);
  CHECK(host.asked_for == "mine");
  CHECK(merge({out}).input(0).method("occlusion").values == vector_of({1, 2, 3}));
  CHECK(tool::run({"report", "--no-such-flag"}, host) == 2);
  CHECK(tool::run({"export", "resnet18", out}, host) == 2);
}

}  // namespace incompat::test
