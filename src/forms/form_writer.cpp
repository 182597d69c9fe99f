// Writing form files and snapshots. docs/files.md lists the arrays.
#include "forms/sample.hpp"
#include "forms/snapshot.hpp"
#include "forms/structure.hpp"
#include "io/file.hpp"
#include "io/npy.hpp"
#include "io/zip.hpp"
#include "support/require.hpp"

namespace incompat {
namespace detail {
namespace {

/// A structured matrix is written out in full too, for other programs, up to this size.
constexpr Index kMostSpelledOut = 1024;

/// Stores what the probe knew about the draws, which cannot be read from the draws themselves.
void store_marks(const SampledForm& form, FormArrays& arrays) {
  const double rounding = form.form().state().target_rounding;
  if (rounding > 0) arrays["target_rounding"] = encode_npy(Array::of_number(rounding));
  if (form.starved() || form.is_marked_starved()) arrays["starved"] = encode_npy(Array::of_number(1));
}

void store_structure(const StructuredMatrix& A, FormArrays& arrays) {
  arrays["A_diagonal"] = encode_npy(Array::of(A.diagonal));
  arrays["A_columns"] = encode_npy(Array::of_matrix(A.columns));
  arrays["A_weights"] = encode_npy(Array::of(A.weights));
  if (A.rounding > kFloat64) arrays["A_rounding"] = encode_npy(Array::of_number(A.rounding));
  if (A.rank) arrays["A_rank"] = encode_npy(Array::of_number(static_cast<double>(*A.rank)));
  if (A.sparse.nonZeros() == 0) return;
  Rows entries(A.sparse.nonZeros(), 3);
  Index count = 0;
  for (Index column = 0; column < A.sparse.outerSize(); ++column) {
    for (Eigen::SparseMatrix<double>::InnerIterator entry(A.sparse, column); entry; ++entry) {
      entries.row(count++) << static_cast<double>(entry.row()), static_cast<double>(column), entry.value();
    }
  }
  arrays["A_sparse"] = encode_npy(Array::of_matrix(entries));
}

void store_factored(const DenseCurvature& A, FormArrays& arrays) {
  const Factor& factor = A.factor();
  const Eigen::Map<const Eigen::VectorX<Index>> order(factor.order().data(), A.dimension());
  arrays["A"] = encode_npy(Array::of_matrix(A.matrix()));
  arrays["factor_triangle"] = encode_npy(Array::of_matrix(factor.triangle()));
  arrays["factor_order"] = encode_npy(Array::of(order.cast<double>()));
  arrays["factor_scale"] = encode_npy(Array::of(factor.scale()));
  arrays["factor_cutoff"] = encode_npy(Array::of_number(factor.cutoff()));
}

std::string archive_of(FormArrays arrays) {
  FormArrays members;
  for (auto& [name, content] : arrays) members[name + ".npy"] = std::move(content);
  return encode_zip(members);
}

/// Stores the draws. The forms that they were derived from are written by `arrays_of`, each under its own prefix.
void store_sample(const SampledForm& form, FormArrays (*arrays_of)(const SampledForm&), FormArrays& arrays) {
  store_marks(form, arrays);
  if (form.sample() == nullptr) return;
  form.sample()->store(arrays);
  const std::vector<SampledForm> sources = form.sample()->sources();
  for (Index i = 0; i < std::ssize(sources); ++i) {
    for (auto& [name, content] : arrays_of(sources[i])) {
      require(name.size() < kLongestFormKey,
              "the form is derived in too many steps to be saved. Restrict it once, by the product of the bases.");
      arrays[prefix_of_source(i) + name] = std::move(content);
    }
  }
}

/// Whether the same draws, solved the same way, give its matrix.
bool is_rebuilt_from_draws(const SampledForm& form) {
  return form.has_sampled_matrix() || (form.sample() != nullptr && !form.sample()->sources().empty());
}

FormArrays arrays_of_snapshot(const SampledForm& sampled) {
  FormArrays arrays;
  store_sample(sampled, arrays_of_snapshot, arrays);
  const QuadraticForm& form = sampled.form();
  arrays["b"] = encode_npy(Array::of(form.b()));
  if (is_rebuilt_from_draws(sampled)) return arrays;

  arrays["c"] = encode_npy(Array::of_number(form.c()));
  arrays["optimum"] = encode_npy(Array::of(form.optimum()));
  arrays["minimum"] = encode_npy(Array::of_number(form.minimum()));
  const Curvature& A = curvature_of(form);
  if (A.structure() != nullptr && !A.structure()->product) {
    store_structure(*A.structure(), arrays);
  } else {
    require(A.dimension() <= limits::kDenseFeatures,
            "the form's product cannot be copied, and {} features are too many for a dense matrix. Give a product "
            "that can be pickled, such as a function at the top of a module.",
            A.dimension());
    store_factored(A.dense(), arrays);
  }
  return arrays;
}

FormArrays arrays_of_file(const SampledForm& sampled) {
  const QuadraticForm& form = sampled.form();
  FormArrays arrays{{"b", encode_npy(Array::of(form.b()))}, {"c", encode_npy(Array::of_number(form.c()))}};
  const StructuredMatrix* structure = curvature_of(form).structure();
  const bool in_parts = structure != nullptr && (!structure->product || is_rebuilt_from_draws(sampled));
  if (!in_parts || form.dimension() <= kMostSpelledOut) arrays["A"] = encode_npy(Array::of_matrix(form.A()));
  if (in_parts && !is_rebuilt_from_draws(sampled)) store_structure(*structure, arrays);
  store_sample(sampled, arrays_of_file, arrays);
  return arrays;
}

}  // namespace

std::string encode_snapshot(const SampledForm& sampled) { return archive_of(arrays_of_snapshot(sampled)); }

std::string encode_form(const SampledForm& sampled) {
  FormArrays arrays = arrays_of_file(sampled);
  // A reader of format 1 would take these for exact, or miscount their draws. All others it still reads.
  const bool needs_latest =
      arrays.contains("source_weights") || arrays.contains("source_basis") || arrays.contains("streamed");
  arrays["format"] = encode_npy(Array::of_number(needs_latest ? kFormFormat : 1));
  return archive_of(std::move(arrays));
}

}  // namespace detail

void write_form(const std::filesystem::path& path, const SampledForm& form) {
  detail::write_file(path, detail::encode_form(form));
}

}  // namespace incompat
