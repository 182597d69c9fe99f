#include "support.hpp"

namespace incompat::test {
namespace {

/// Deletion or insertion infidelity on an input of ones, summed over every mask.
QuadraticForm by_enumeration(Model& model, Index d, bool deleting, double p) {
  const auto f = [&](const Vector& x) { return model.forward({d}, x.transpose()).values(0, 0); };
  Matrix A = Matrix::Zero(d, d);
  Vector b = Vector::Zero(d);
  double c = 0;
  for (unsigned mask = 0; mask < 1U << d; ++mask) {
    Vector s(d);
    for (Index i = 0; i < d; ++i) s[i] = (mask >> i) & 1U;
    const double chance = std::pow(p, s.sum()) * std::pow(1 - p, static_cast<double>(d) - s.sum());
    const double y = deleting ? f(Vector::Ones(d)) - f(1 - s.array()) : f(s) - f(Vector::Zero(d));
    A += chance * s * s.transpose();
    b += chance * y * s;
    c += chance * y * y;
  }
  return QuadraticForm::from_matrices(A, b, c);
}

}  // namespace

TEST_CASE("sampled forms converge to the enumerated ones") {
  const auto model = interacting_model(12);
  Probe probe(*model, ones(12));
  for (const std::string name : {"deletion_infidelity", "insertion_infidelity"}) {
    const QuadraticForm exact = by_enumeration(*model, 12, name[0] == 'd', 0.2);
    CHECK(distance(measure(probe, name + ":samples=all").form.form().optimum(), exact.optimum()) < 1e-10);
    for (const Index draws : {1000, 100'000}) {
      const QuadraticForm sampled = measure(probe, name, draws).form.form();
      const double error = 1 / std::sqrt(draws);
      CHECK(distance(sampled.A(), exact.A()) < 6 * error);
      CHECK(distance(sampled.b(), exact.b()) < 10 * error);
      CHECK(sampled.minimum() == about(exact.minimum(), 15 * error));
    }
  }
}

TEST_CASE("each law's exact matrix is the mean of its draws") {
  const auto model = interacting_model(12);
  Probe probe(*model, input_of({1, 3, 4}, Vector::Ones(12)), {.features = "pixels"});
  for (const std::string name :
       {"deletion_infidelity:p=0.35", "insertion_infidelity:k=3", "deletion_infidelity:patch=2", "shapley"}) {
    CAPTURE(name);
    const QuadraticForm all = measure(probe, name + ":samples=all").form.form();
    const QuadraticForm known = measure(probe, name + ":matrix=exact", 50'000).form.form();
    CHECK(distance(known.A(), all.A()) < 1e-12);
    CHECK(distance(known.b(), all.b()) < 0.04);
    CHECK(distance(measure(probe, name, 20'000).form.form().A(), all.A()) < 0.05);
  }
}

TEST_CASE("for an additive model the infidelities agree to rounding") {
  const Vector weights = Random(50, 0).normals(12);
  const auto model = linear_model(weights);
  Probe probe(*model, ones(12));
  const SampledForm deletion = measure(probe, "deletion_infidelity").form;
  for (const char* other : {"insertion_infidelity", "noise_infidelity", "shapley", "completeness"}) {
    const Finding finding = assess(deletion, measure(probe, other).form);
    CHECK(finding.plain.index < 1e-24);
    CHECK(finding.verdict == Verdict::kNoneDetected);
  }
  CHECK(distance(deletion.form().optimum(), weights) < 1e-12);
}

TEST_CASE("the exact metrics score as their definitions do") {
  const auto model = linear_model(vector_of({1, -5, 2, 2, 3, 1}));
  Probe probe(*model, input_of({1, 2, 3}, vector_of({1, 1, 1, 1, 0, 1})), {.features = "pixels"});
  const Vector phi = vector_of({1, 2, 3, 4, 5, 6});
  const auto score_on = [&](const std::string& metric) { return measure(probe, metric).form.form()(phi); };
  CHECK(score_on("sparsity") == about(91 - 4));          // a fifth of the five that are not inert
  CHECK(score_on("sparsity:k=2") == about(91 - 4 - 9));  // the tie goes to the earlier
  CHECK(score_on("smoothness") == about(4 * 1 + 3 * 9));
  CHECK(score_on("completeness") == about(20 * 20));
  CHECK(score_on("alignment:reference=gradient") == about(0 + 49 + 1 + 4 + 4 + 25));
}

TEST_CASE("sensitivity is the distance to the reference under noise") {
  const Vector weights = vector_of({3, 4});
  const auto model = linear_model(weights);
  Probe probe(*model, input_of({2}, vector_of({1, 3})));
  const QuadraticForm form = measure(probe, "sensitivity:samples=20000").form.form();
  CHECK(distance(form.optimum(), vector_of({3, 12})) < 0.005);
  CHECK(form.minimum() == about(0.2 * 0.2 * 25, 0.03));
}

TEST_CASE("Deletion and Insertion are areas under their curves") {
  const auto model = linear_model(vector_of({1, 3, 2}));
  Probe probe(*model, ones(3));
  const Score deletion = score(probe, "deletion_auc:output=logit", vector_of({1, 3, 2}));
  CHECK(distance(deletion.curve, vector_of({6, 3, 1, 0})) == 0);
  CHECK(deletion.value.value_or(0) == about(7.0 / 3));
  CHECK(score(probe, "insertion_auc:output=logit", vector_of({1, 3, 2})).value.value_or(0) == about(11.0 / 3));
}

TEST_CASE("mu_fidelity is 1 for an additive model's contributions, and never passes its ceiling") {
  Random random(51, 0);
  const Vector weights = random.normals(15);
  const auto additive = linear_model(weights);
  Probe plain(*additive, ones(15));
  CHECK(score(plain, "mu_fidelity", 3 * weights).value.value_or(0) == about(1));
  const auto model = interacting_model(15);
  Probe probe(*model, ones(15));
  const Score found = score(probe, "mu_fidelity", measure(probe, "deletion_infidelity:k=3").form.form().optimum());
  CHECK(found.ceiling < 1);
  CHECK(found.value < found.ceiling);
  CHECK(found.value > found.ceiling.value_or(0) - 0.02);
}

TEST_CASE("a degenerate attribution gets a finite score, or none and the reason") {
  const auto model = interacting_model(10);
  Probe probe(*model, ones(10));
  const Vector rising = Vector::LinSpaced(10, 1, 10);
  for (const Vector& phi : std::vector<Vector>{Vector::Zero(10), Vector::Ones(10), -rising, 1e-8 * rising}) {
    for (const char* name :
         {"deletion_auc", "insertion_auc", "mu_fidelity", "infidelity:normalize=yes", "gini_sparseness", "entropy"}) {
      const Score found = score(probe, name, phi);
      CHECK((found.value ? std::isfinite(*found.value) : !found.reason.empty()));
    }
  }
  CHECK_FALSE(score(probe, "mu_fidelity", Vector::Ones(10)).value);
  CHECK(score(probe, "entropy", Vector::Ones(10)).value.value_or(0) == about(std::log(10)));
  CHECK(score(probe, "gini_sparseness", Vector::Unit(10, 3)).value.value_or(0) == about(0.9));
}

TEST_CASE("a method's own sensitivity follows how far it moves") {
  const auto model = linear_model(Vector::Ones(3000));
  Probe probe(*model, ones(3000));
  CHECK(score(probe, "max_sensitivity", Vector::Ones(3000), "gradient").value == 0);
  CHECK(score(probe, "average_sensitivity", Vector::Ones(3000), "gradient_input").value.value_or(0) ==
        about(0.02 / std::sqrt(3), 0.01));
}

}  // namespace incompat::test
