// Reading form files and snapshots. docs/files.md lists the arrays.
#include <algorithm>
#include <bit>

#include "forms/sample.hpp"
#include "forms/snapshot.hpp"
#include "forms/structure.hpp"
#include "io/file.hpp"
#include "io/named_arrays.hpp"
#include "io/npy.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat {
namespace detail {
namespace {

double number_in(const NamedArrays& file, const std::string& name) {
  const Array array = file.read(name);
  require(array.values.size() == 1, "{} has shape {}. It must be one number.", name, shape_text(array.shape));
  return array.values[0];
}

bool is_flat_array(const Array& array) { return std::ranges::count(array.shape, 1) + 1 >= std::ssize(array.shape); }

Vector vector_in(const NamedArrays& file, const std::string& name) {
  Array array = file.read(name);
  require(is_flat_array(array), "{} has shape {}. It must be a vector.", name, shape_text(array.shape));
  return std::move(array.values);
}

/// The array may be flat. A matrix that fits only on its side, as column-major programs save it, is turned.
Matrix matrix_of(const Array& array, const std::string& name, Index rows, Index columns) {
  const bool is_upright = is_flat_array(array) || array.shape.front() == rows || array.values.size() == 0;
  require(array.values.size() == rows * columns && (is_upright || array.shape == Shape{columns, rows}),
          "{} has shape {}. It must hold {} × {} values.", name, shape_text(array.shape), rows, columns);
  if (is_upright) return Rows::Map(array.values.data(), rows, columns);
  return Matrix::Map(array.values.data(), rows, columns);
}

Matrix matrix_in(const NamedArrays& file, const std::string& name, Index rows, Index columns) {
  return matrix_of(file.read(name), name, rows, columns);
}

/// Floats keep their rounding when they are widened or printed. They show by filling most of 24 bits, and no more.
double rounding_of(const Array& array) {
  const auto fits = [](double value, int bits) {
    return std::countr_zero(std::bit_cast<std::uint64_t>(value)) >= std::numeric_limits<double>::digits - bits;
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
    return QuadraticForm::from_matrices(in_columns(A.matrix()), b, c,
                                        std::max(rounding_of(A), file.read("b").rounding));
  } catch (const InvalidInput&) {
    const double rounding = file.from_text ? printed_rounding(A.values) : 0;
    if (rounding == 0) throw;
    return QuadraticForm::from_matrices(A.matrix(), b, c, rounding);
  }
}

bool is_structured(const NamedArrays& file) {
  return file.has("A_diagonal") || file.has("A_columns") || file.has("A_sparse");
}

StructuredMatrix structure_in(const NamedArrays& file, Index d) {
  StructuredMatrix A;
  if (file.has("A_diagonal")) A.diagonal = vector_in(file, "A_diagonal");
  if (file.has("A_weights")) A.weights = vector_in(file, "A_weights");
  if (file.has("A_columns")) {
    const Array columns = file.read("A_columns");
    A.columns = matrix_of(columns, "A_columns", d, columns.values.size() / std::max<Index>(d, 1));
    A.rounding = columns.rounding;
  }
  A.rounding = std::max(A.rounding, file.has("A_rounding") ? number_in(file, "A_rounding") : file.read("b").rounding);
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
  const Vector b = vector_in(file, "b");
  return structured_form(structure_in(file, b.size()), b, number_in(file, "c"));
}

std::optional<StreamCounts> stream_counts_in(const NamedArrays& file) {
  if (!file.has("streamed")) return std::nullopt;
  const Vector counts = matrix_in(file, "streamed", 3, 1);
  require((counts.array() >= 0 && counts.array() < 0x1p53).all() && counts[0] >= 1,
          "streamed must count the draws, their rows and the empty rows.");
  return StreamCounts{static_cast<Index>(counts[0]), static_cast<Index>(counts[1]), static_cast<Index>(counts[2])};
}

struct RowKeys {
  std::string rows, targets, weights, groups;
};

SampledForm rows_in(const NamedArrays& file, const RowKeys& keys) {
  const Array G = file.read(keys.rows);
  require(G.shape.size() == 2 || G.shape.size() == 3,
          "G has shape {}. It must be (draws, features), or (draws, outputs, features).", shape_text(G.shape));
  Draws draws{.G = G.matrix(), .rows_per_draw = G.shape.size() == 3 ? G.shape[1] : 1};
  const Array y = file.read(keys.targets);
  draws.y = y.values;
  if (G.shape.size() == 3 && y.values.size() == draws.G.rows()) {
    draws.y = matrix_of(y, keys.targets, G.shape[0], G.shape[1]).reshaped<Eigen::RowMajor>();
  }
  draws.rounding = file.has("draw_rounding") ? number_in(file, "draw_rounding") : rounding_of(G);
  if (file.has(keys.weights)) draws.weights = vector_in(file, keys.weights);
  for (const double label : file.has(keys.groups) ? vector_in(file, keys.groups) : Vector()) {
    require(std::abs(label) < 0x1p62 && label == std::floor(label), "groups must be whole numbers, not {}.", label);
    draws.groups.push_back(static_cast<std::int64_t>(label));
  }
  const SampledForm form = form_of_draws(std::move(draws), stream_counts_in(file));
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
  const QuadraticForm stated = is_structured(file) ? structured_form_in(file) : dense_form_in(file);
  return file.has("group_counts") ? sums_in(file, stated) : SampledForm(stated);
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

std::shared_ptr<const Curvature> factored_in(const NamedArrays& file, Index d) {
  const Eigen::VectorX<Index> order = vector_in(file, "factor_order").cast<Index>();
  Factor factor(file.read("factor_triangle").matrix(), Order(order.begin(), order.end()),
                vector_in(file, "factor_scale"), number_in(file, "factor_cutoff"));
  return std::make_shared<DenseCurvature>(matrix_in(file, "A", d, d), std::move(factor));
}

NamedArrays source_in(const NamedArrays& file, Index position) {
  const std::string prefix = prefix_of_source(position);
  NamedArrays source{.read = [&file, prefix](const std::string& name) { return file.read(prefix + name); },
                     .from_text = file.from_text};
  for (const std::string& name : file.names) {
    if (!name.starts_with(prefix)) continue;
    require(name.size() < kLongestFormKey + prefix.size(), "the form is derived in too many steps.");
    source.names.insert(name.substr(prefix.size()));
  }
  return source;
}

bool is_derived(const NamedArrays& file) { return file.has("source_weights") || file.has("source_basis"); }

SampledForm derived_form_in(const NamedArrays& file, SampledForm (*read_source)(const NamedArrays&)) {
  if (file.has("source_basis")) {
    const Array basis = file.read("source_basis");
    return read_source(source_in(file, 0)).restricted(basis.matrix(), file.read("source_offset").values);
  }
  const Vector weights = vector_in(file, "source_weights");
  std::vector<SampledForm> terms;
  for (Index i = 0; i < weights.size(); ++i) terms.push_back(read_source(source_in(file, i)));
  return weighted_sum(terms, weights);
}

SampledForm snapshot_in(const NamedArrays& file) {
  if (is_derived(file)) return with_marks_in(file, derived_form_in(file, snapshot_in));
  if (!file.has("optimum")) return with_marks_in(file, stored_form_in(file));
  const Vector b = vector_in(file, "b");
  auto A = file.has("A") ? factored_in(file, b.size()) : structured_curvature(structure_in(file, b.size()), b.size());
  const QuadraticForm form =
      solved_form(std::move(A), b, number_in(file, "c"), vector_in(file, "optimum"), number_in(file, "minimum"));
  return with_marks_in(file, file.has("group_counts") ? sums_in(file, form) : SampledForm(form));
}

/// The name under which a user's file has its draws' weights.
std::string key_of_weights(const NamedArrays& file) {
  std::vector<std::string> found;
  for (const char* name : {"w", "W", "weights", "weight", "sample_weight"}) {
    if (file.has(name)) found.emplace_back(name);
  }
  require(found.size() < 2 || found[0] == "w", "it has both {}. Keep one, as the draws' weights.",
          fmt::join(found, " and "));
  return found.empty() ? "w" : found[0];
}

SampledForm form_in(const NamedArrays& file) {
  if (file.has("G") && file.has("y"))
    return with_marks_in(file, rows_in(file, {"G", "y", key_of_weights(file), "groups"}));
  const bool has_parts = is_structured(file) || is_derived(file) || file.has("draw_masks") || file.has("draw_rows");
  require((file.has("A") || has_parts) && file.has("b") && file.has("c"),
          "a form needs the arrays A, b and c, or G and y. This file has: {}.",
          printable(fmt::format("{}", fmt::join(file.names, ", "))));
  SampledForm form = is_derived(file) ? derived_form_in(file, form_in) : stored_form_in(file);
  // A derived b or c may be a difference that is all rounding, which no two computations share.
  const bool can_compare = !is_derived(file) || form.form().gain() > kFloat32 * form.form().c();
  if ((has_parts || form.draws() > 0) && can_compare) require_consistent(file, form.form());
  return with_marks_in(file, std::move(form));
}

}  // namespace

SampledForm decode_snapshot(std::string_view bytes) { return snapshot_in(parse_named_arrays(bytes)); }

SampledForm decode_form(std::string_view bytes, const std::string& encoding) {
  const NamedArrays file = parse_named_arrays(bytes, encoding);
  require(!file.has("format") || number_in(file, "format") <= kFormFormat,
          "the file has a newer format than this release reads, which is {}. Upgrade incompat.", kFormFormat);
  return form_in(file);
}

}  // namespace detail

SampledForm read_form(const std::filesystem::path& path, const std::string& encoding) {
  const bool is_archive = detail::read_part(path, 0, 2) == "PK";
  const std::string bytes = detail::read_file(path, is_archive ? limits::kFileBytes : limits::kTextBytes);
  return detail::concerning(path.string(), [&] { return detail::decode_form(bytes, encoding); });
}

}  // namespace incompat
