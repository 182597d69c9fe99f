#include <algorithm>

#include "forms/sample.hpp"
#include "forms/snapshot.hpp"
#include "forms/structure.hpp"
#include "io/file.hpp"
#include "io/named_arrays.hpp"
#include "io/npy.hpp"
#include "io/zip.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat {
namespace detail {
namespace {

constexpr int kFormFormat = 1;

/// A structured matrix is written out in full too, for other programs, up to this size.
constexpr Index kMostSpelledOut = 1024;

double number_in(const NamedArrays& file, const std::string& name) {
  const Array array = file.read(name);
  require(array.values.size() == 1, "{} has shape {}. It must be one number.", name, shape_text(array.shape));
  return array.values[0];
}

Vector vector_in(const NamedArrays& file, const std::string& name) {
  Array array = file.read(name);
  require(std::ranges::count(array.shape, 1) + 1 >= std::ssize(array.shape), "{} has shape {}. It must be a vector.",
          name, shape_text(array.shape));
  return std::move(array.values);
}

Matrix matrix_in(const NamedArrays& file, const std::string& name, Index rows, Index columns) {
  const Array array = file.read(name);
  require(array.values.size() == rows * columns, "{} has shape {}. It must hold {} × {} values.", name,
          shape_text(array.shape), rows, columns);
  return Eigen::Map<const Rows>(array.values.data(), rows, columns);
}

/// Floats keep their rounding when they are widened or printed. They show by filling most of 24 bits, and no more.
double rounding_of(const Array& array) {
  const auto fits = [](double value, int bits) {
    int exponent = 0;
    const double digits = std::ldexp(std::frexp(value, &exponent), bits);
    return digits == std::floor(digits);
  };
  const bool floats = std::ranges::all_of(array.values, [&](double value) { return fits(value, 24); }) &&
                      std::ranges::any_of(array.values, [&](double v) { return !fits(v, 21) && v != std::floor(v); });
  return std::max(array.rounding, floats ? kFloat32 : kFloat64);
}

/// The rounding of numbers that were printed with 6 to 12 significant digits; 0 for others.
double printed_rounding(const Vector& values) {
  for (int digits = 1; digits <= 12; ++digits) {
    const auto survives = [&](double value) { return parse_number(fmt::format("{:.{}g}", value, digits)) == value; };
    if (std::ranges::all_of(values, survives)) return digits < 6 ? 0 : std::max(kFloat32, std::pow(10.0, 1 - digits));
  }
  return 0;
}

QuadraticForm dense_form_in(const NamedArrays& file) {
  const Array A = file.read("A");
  require(A.shape.size() == 2, "A has shape {}. It must be a square matrix.", shape_text(A.shape));
  const Vector b = vector_in(file, "b");
  const double c = number_in(file, "c");
  try {
    return QuadraticForm::from_matrices(A.matrix(), b, c, std::max(rounding_of(A), file.read("b").rounding));
  } catch (const InvalidInput&) {
    const double rounding = file.from_text ? printed_rounding(A.values) : 0;
    if (rounding == 0) throw;
    return QuadraticForm::from_matrices(A.matrix(), b, c, rounding);
  }
}

StructuredMatrix structure_in(const NamedArrays& file) {
  StructuredMatrix A{.diagonal = vector_in(file, "A_diagonal")};
  const Index d = A.diagonal.size();
  if (file.has("A_columns")) {
    A.weights = vector_in(file, "A_weights");
    A.columns = matrix_in(file, "A_columns", d, A.weights.size());
  }
  if (file.has("A_sparse")) {
    const Array entries = file.read("A_sparse");
    require(entries.shape.size() == 2 && entries.shape[1] == 3, "A_sparse must list a row, a column and a value.");
    std::vector<Eigen::Triplet<double>> triplets;
    for (Index i = 0; i < entries.shape[0]; ++i) {
      const Vector entry = entries.values.segment(3 * i, 3);
      require((entry.head(2).array() >= 0 && entry.head(2).array() < static_cast<double>(d)).all(),
              "A_sparse has an entry outside its {0} × {0} matrix.", d);
      triplets.emplace_back(static_cast<int>(entry[0]), static_cast<int>(entry[1]), entry[2]);
    }
    A.sparse.resize(d, d);
    A.sparse.setFromTriplets(triplets.begin(), triplets.end());
  }
  if (file.has("A_rank")) {
    const double rank = number_in(file, "A_rank");
    require(rank >= 0 && rank <= static_cast<double>(d), "A_rank must lie from 0 to {}.", d);
    A.rank = static_cast<Index>(rank);
  }
  return A;
}

QuadraticForm structured_form_in(const NamedArrays& file) {
  return structured_form(structure_in(file), vector_in(file, "b"), number_in(file, "c"));
}

struct RowKeys {
  std::string rows, targets, weights, groups;
};

SampledForm rows_in(const NamedArrays& file, const RowKeys& keys) {
  const Array G = file.read(keys.rows);
  require(G.shape.size() == 2 || G.shape.size() == 3,
          "G has shape {}. It must be (draws, features), or (draws, outputs, features).", shape_text(G.shape));
  Draws draws{
      .G = G.matrix(), .y = file.read(keys.targets).values, .rows_per_draw = G.shape.size() == 3 ? G.shape[1] : 1};
  draws.rounding = file.has("draw_rounding") ? number_in(file, "draw_rounding") : rounding_of(G);
  if (file.has(keys.weights)) draws.weights = vector_in(file, keys.weights);
  for (const double label : file.has(keys.groups) ? vector_in(file, keys.groups) : Vector()) {
    require(std::abs(label) < 0x1p62 && label == std::floor(label), "groups must be whole numbers, not {}.", label);
    draws.groups.push_back(static_cast<std::int64_t>(label));
  }
  const SampledForm form = SampledForm::from_draws(std::move(draws));
  return file.has("exact") && number_in(file, "exact") != 0 ? SampledForm(form.form()) : form;
}

SampledForm masks_in(const NamedArrays& file) {
  const Vector targets = vector_in(file, "draw_targets");
  const Index d = vector_in(file, "b").size();
  const Matrix packed = matrix_in(file, "draw_masks", targets.size(), (d + 7) / 8);
  require((packed.array() >= 0 && packed.array() < 256).all(), "draw_masks must hold bytes.");
  BitRows masks(targets.size(), d);
  for (Index row = 0; row < masks.rows(); ++row) {
    for (Index column = 0; column < d; ++column) {
      if (((static_cast<unsigned>(packed(row, column / 8)) >> (column % 8)) & 1U) != 0) masks.set(row, column);
    }
  }
  return SampledForm::from_masks(std::move(masks), targets);
}

SampledForm sums_in(const NamedArrays& file, const QuadraticForm& stated) {
  const Index d = stated.dimension();
  GroupSums sums;
  const double rows_per_draw = number_in(file, "rows_per_draw");
  require(rows_per_draw >= 1 && rows_per_draw <= limits::kFeatures, "rows_per_draw must be a positive count.");
  sums.rows_per_draw = static_cast<Index>(rows_per_draw);
  sums.counts = matrix_in(file, "group_counts", kGroups, 1);
  require((sums.counts.array() >= 0 && sums.counts.array() <= limits::kDraws).all() && sums.counts.sum() >= 1,
          "group_counts must count the draws.");
  sums.cross = matrix_in(file, "group_cross", kGroups, d).transpose();
  sums.squares = matrix_in(file, "group_squares", kGroups, 1);
  if (file.has("tails"))
    sums.tails = number_in(file, "tails") == static_cast<int>(Tails::kHeavy) ? Tails::kHeavy : Tails::kHidden;
  if (file.has("mean_row")) {
    sums.mean_row = matrix_in(file, "mean_row", d, 1);
    sums.rows = matrix_in(file, "group_rows", kGroups, d).transpose();
    sums.targets = matrix_in(file, "group_targets", kGroups, 1);
  }
  return with_known_matrix(stated.state().A, std::move(sums));
}

SampledForm stored_form_in(const NamedArrays& file) {
  if (file.has("draw_masks")) return masks_in(file);
  if (file.has("draw_rows")) return rows_in(file, {"draw_rows", "draw_targets", "draw_weights", "draw_groups"});
  const QuadraticForm stated = file.has("A_diagonal") ? structured_form_in(file) : dense_form_in(file);
  return file.has("group_counts") ? sums_in(file, stated) : SampledForm(stated);
}

/// What the probe knew of the draws, and they do not show.
void store_marks(const SampledForm& form, FormArrays& arrays) {
  const double rounding = form.form().state().target_rounding;
  if (rounding > 0) arrays["target_rounding"] = encode_npy(Array::of_number(rounding));
  if (form.starved()) arrays["starved"] = encode_npy(Array::of_number(1));
}

SampledForm with_marks_in(const NamedArrays& file, SampledForm form) {
  if (file.has("target_rounding")) form = form.with_rounding(number_in(file, "target_rounding"));
  return file.has("starved") && form.draws() > 0 ? form.marked_starved() : form;
}

/// Someone may change A, b or c in a saved file, and keep the other arrays.
void require_consistent(const NamedArrays& file, const QuadraticForm& form) {
  const auto agree = [](const auto& stated, const auto& found) {
    return stated.size() == found.size() && (stated - found).norm() <= 1e-5 * found.norm();
  };
  require(agree(vector_in(file, "b"), form.b()) &&
              agree(Vector::Constant(1, number_in(file, "c")), Vector::Constant(1, form.c())) &&
              (!file.has("A") || agree(matrix_in(file, "A", form.dimension(), form.dimension()), form.A())),
          "A, b and c do not agree with the draws and parts stored beside them. If you changed them, save those three "
          "alone.");
}

void store_structure(const StructuredMatrix& A, FormArrays& arrays) {
  arrays["A_diagonal"] = encode_npy(Array::of(A.diagonal));
  arrays["A_columns"] = encode_npy(Array::of_matrix(A.columns));
  arrays["A_weights"] = encode_npy(Array::of(A.weights));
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

std::shared_ptr<const Curvature> factored_in(const NamedArrays& file, Index d) {
  const Eigen::VectorX<Index> order = vector_in(file, "factor_order").cast<Index>();
  Factor factor(file.read("factor_triangle").matrix(), Order(order.begin(), order.end()),
                vector_in(file, "factor_scale"), number_in(file, "factor_cutoff"));
  return std::make_shared<DenseCurvature>(matrix_in(file, "A", d, d), std::move(factor));
}

std::string archive_of(FormArrays arrays) {
  FormArrays members;
  for (auto& [name, content] : arrays) members[name + ".npy"] = std::move(content);
  return encode_zip(members);
}

}  // namespace

std::string encode_snapshot(const SampledForm& sampled) {
  FormArrays arrays;
  if (sampled.sample() != nullptr) sampled.sample()->store(arrays);
  store_marks(sampled, arrays);
  const QuadraticForm& form = sampled.form();
  arrays["b"] = encode_npy(Array::of(form.b()));
  // The same draws, solved the same way, give the rest.
  if (sampled.has_sampled_matrix()) return archive_of(std::move(arrays));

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
  return archive_of(std::move(arrays));
}

SampledForm decode_snapshot(std::string_view bytes) {
  const NamedArrays file = parse_named_arrays(bytes);
  if (!file.has("optimum")) return with_marks_in(file, stored_form_in(file));
  const Vector b = vector_in(file, "b");
  auto A = file.has("A") ? factored_in(file, b.size()) : structured_curvature(structure_in(file), b.size());
  const QuadraticForm form =
      solved_form(std::move(A), b, number_in(file, "c"), vector_in(file, "optimum"), number_in(file, "minimum"));
  return with_marks_in(file, file.has("group_counts") ? sums_in(file, form) : SampledForm(form));
}

SampledForm decode_form(std::string_view bytes) {
  const NamedArrays file = parse_named_arrays(bytes);
  require(!file.has("format") || number_in(file, "format") <= kFormFormat,
          "the file has a newer format than this release reads, which is {}. Upgrade incompat.", kFormFormat);
  if (file.has("G") && file.has("y")) return with_marks_in(file, rows_in(file, {"G", "y", "w", "groups"}));
  const bool derived = file.has("A_diagonal") || file.has("draw_masks") || file.has("draw_rows");
  require((file.has("A") || derived) && file.has("b") && file.has("c"),
          "a form needs the arrays A, b and c, or G and y. This file has: {}.",
          printable(fmt::format("{}", fmt::join(file.names, ", "))));
  SampledForm form = stored_form_in(file);
  if (derived || form.draws() > 0) require_consistent(file, form.form());
  return with_marks_in(file, std::move(form));
}

std::string encode_form(const SampledForm& sampled) {
  const QuadraticForm& form = sampled.form();
  FormArrays arrays{{"format", encode_npy(Array::of_number(kFormFormat))},
                    {"b", encode_npy(Array::of(form.b()))},
                    {"c", encode_npy(Array::of_number(form.c()))}};
  const StructuredMatrix* structure = curvature_of(form).structure();
  const bool in_parts = structure != nullptr && (!structure->product || sampled.has_sampled_matrix());
  if (!in_parts || form.dimension() <= kMostSpelledOut) arrays["A"] = encode_npy(Array::of_matrix(form.A()));
  if (in_parts && !sampled.has_sampled_matrix()) store_structure(*structure, arrays);
  if (sampled.sample() != nullptr) sampled.sample()->store(arrays);
  store_marks(sampled, arrays);
  return archive_of(std::move(arrays));
}

}  // namespace detail

SampledForm read_form(const std::filesystem::path& path) {
  const bool is_archive = detail::read_part(path, 0, 2) == "PK";
  const std::string bytes = detail::read_file(path, is_archive ? limits::kFileBytes : limits::kTextBytes);
  return detail::concerning(path.string(), [&] { return detail::decode_form(bytes); });
}

void write_form(const std::filesystem::path& path, const SampledForm& form) {
  detail::write_file(path, detail::encode_form(form));
}

}  // namespace incompat
