#include <hwy/targets.h>

#include "forms/sample.hpp"
#include "support.hpp"

namespace incompat::test {

TEST_CASE("the packed Gram matrix is exact on every instruction set") {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const auto& [rows, columns] : {std::pair{1, 1}, {63, 7}, {257, 65}, {1000, 130}, {20000, 9}}) {
      for (const double p : {0.3, 1.0}) {
        BitRows bits(rows, columns);
        for (Index i = 0; i < rows; ++i) Random(5, i).bernoulli(bits, i, p);
        const Matrix dense = bits.dense();
        CHECK(distance(bits.gram(), dense.transpose() * dense) == 0);
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE("every metric's form comes back from a file with its intervals") {
  const Scratch scratch;
  const auto model = interacting_model(9);
  Probe probe(*model, ones(9));
  for (const std::string metric :
       {"deletion_infidelity", "insertion_infidelity:matrix=exact", "noise_infidelity", "shapley",
        "deletion_infidelity:patch=3:matrix=exact", "sensitivity", "sparsity", "smoothness", "completeness"}) {
    CAPTURE(metric);
    const SampledForm form = measure(probe, metric, 200).form;
    write_form(scratch.path / "form.npz", form);
    const SampledForm read = read_form(scratch.path / "form.npz");
    CHECK(read.draws() == form.draws());
    CHECK(distance(read.form().A(), form.form().A()) < 1e-14);
    CHECK(distance(read.form().optimum(), form.form().optimum()) < 1e-10);
    CHECK(estimate_minimum(read).value_or(Estimate{}).high == about(estimate_minimum(form).value_or(Estimate{}).high));
  }
}

TEST_CASE("a form is read from JSON, as matrices or as weighted rows") {
  CHECK(detail::decode_form(R"({"A": [[2]], "b": [4], "c": 9})").form().minimum() == about(1));
  CHECK(detail::decode_form(R"({"G": [[1], [1]], "y": [0, 4], "w": [1, 3]})").form().minimum() == about(3));
  CHECK_REFUSED(detail::decode_form(R"({"A": [[2]], "b": [4]})"), "needs the arrays");
  CHECK_REFUSED(detail::decode_form(R"({"format": 3, "A": [[2]], "b": [4], "c": 9})"), "Upgrade");
}

TEST_CASE("every cut-off form file is refused") {
  Random random(6, 0);
  const std::string bytes = detail::encode_form(random_form(random, 3, 3));
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CHECK_THROWS_AS(static_cast<void>(detail::decode_form(bytes.substr(0, size))), InvalidInput);
  }
}

}  // namespace incompat::test
