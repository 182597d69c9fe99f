#include "support.hpp"
#include "support/require.hpp"

namespace incompat::test {

TEST_CASE("an error keeps its cause, its remedy and their arguments apart") {
  // The value holds everything that could pass for a mark.
  const std::string file = "a. --b [[c=d]] {}";
  try {
    detail::concerning("x", [&] { detail::refuse("{} is too long. Pass [[max_samples={}]], or [[out]].", file, 7); });
    FAIL("nothing was thrown");
  } catch (const InvalidInput& error) {
    CHECK(error.cause().text() == "x: " + file + " is too long.");
    CHECK(error.cause().arguments().empty());
    CHECK(error.remedy().arguments().at(0).name == "max_samples");
    CHECK(error.remedy().arguments().at(0).value == "7");
    CHECK(error.what() == "x: " + file + " is too long. Pass --max-samples 7, or --out.");
    const auto in_brackets = [](const Argument& argument) { return "<" + argument.name + ">"; };
    CHECK(error.message(in_brackets).ends_with("Pass <max_samples>, or <out>."));
  }
}

TEST_CASE("an error says where the fault lies") {
  const auto fault_of = [](const auto& action) {
    try {
      action();
    } catch (const InvalidInput& error) {
      return std::optional(error.fault());
    }
    return std::optional<Fault>();
  };
  const auto broken = scalar_model([](const Vector&) -> double { throw std::logic_error("broken"); });
  CHECK(fault_of([&] { static_cast<void>(report(*broken, ones(2))); }) == Fault::kModel);
  CHECK(fault_of([] { static_cast<void>(read_npy("no such file.npy")); }) == Fault::kOutOfReach);
  CHECK(fault_of([&] { static_cast<void>(report(*broken, ones(2), {.samples = 0})); }) == Fault::kArgument);
}

}  // namespace incompat::test
