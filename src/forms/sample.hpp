#pragma once

#include <array>
#include <bitset>
#include <functional>
#include <map>
#include <mutex>

#include "forms/curvature.hpp"
#include "incompat/forms/sampled_form.hpp"
#include "incompat/io/array.hpp"

namespace incompat::detail {

inline constexpr int kGroups = 20;

/// Below this many rows for each feature, a sampled A is mostly noise.
inline constexpr Index kRowsPerFeature = 5;

/// Empty rows say nothing about any feature. Sparse masks have some by chance, so fewer of the others are asked for.
inline constexpr Index kTellingRowsPerFeature = 3;

/// How far rare draws, which a sample may all lack, could outweigh the rest. Form files hold these numbers.
enum class Tails : std::uint8_t {
  kLight = 0,
  kHeavy = 1,   ///< the sample understates its own error, by a factor that can be allowed for
  kHidden = 2,  ///< the sample says nothing of them
};

using GroupSet = std::bitset<kGroups>;

/// The encoded arrays of a form file, by name.
using FormArrays = std::map<std::string, std::string>;

/// Draws in groups, from any choice of which a form can be made.
class Sample {
 public:
  struct Facts {
    Index draws = 0;
    Index rows = 0;  ///< more than the draws when those are vectors
    bool sampled_matrix = true;
    Vector group_weights = Vector::Zero(kGroups);
    Vector group_squares = Vector::Zero(kGroups);  ///< each group's weighted sum of squared targets
    Index idle_rows = 0;                           ///< those that tell no feature from another, as empty masks
    Tails tails = Tails::kLight;
  };

  explicit Sample(Facts facts) : facts_(std::move(facts)) {}
  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;
  virtual ~Sample() = default;

  [[nodiscard]] const Facts& facts() const { return facts_; }
  [[nodiscard]] double weight_of(GroupSet groups) const;

  [[nodiscard]] virtual QuadraticForm form_from(GroupSet groups) const = 0;
  virtual void store(FormArrays& arrays) const = 0;

  /// The forms that this one was derived from, which are stored beside it.
  [[nodiscard]] virtual std::vector<SampledForm> sources() const { return {}; }

  /// The rows behind its most thinly sampled part.
  [[nodiscard]] virtual Index fewest_rows() const { return facts_.rows; }

  /// Returns the form without one group. It is cached, unless it is a large dense form.
  [[nodiscard]] QuadraticForm without(int group, const QuadraticForm& whole) const;

 private:
  Facts facts_;
  mutable std::mutex mutex_;
  mutable std::array<std::optional<QuadraticForm>, kGroups> kept_;
};

[[nodiscard]] int group_of(std::int64_t label);

/// Returns the facts of scalar draws that have equal weights, and their positions as labels.
[[nodiscard]] Sample::Facts facts_of_targets(const Vector& targets, bool sampled_matrix);

/// Returns the draws that fall in these groups, when each draw's label is its position.
[[nodiscard]] Order draws_in_groups(GroupSet groups, Index draws);

/// How many draws and rows a streamed form has seen. Each of its groups is folded into one draw of few rows.
struct StreamCounts {
  Index draws = 0;
  Index rows = 0;
  Index idle_rows = 0;
};

[[nodiscard]] SampledForm form_of_draws(Draws draws, std::optional<StreamCounts> streamed);

/// Returns the form without one group. An exact form is returned as it is.
[[nodiscard]] QuadraticForm without_group(const SampledForm& form, int group);

/// The form of the first or second half of the draws, which are independent.
[[nodiscard]] QuadraticForm half_of(const SampledForm& form, int half);

/// The group's share of the weight; 0 for an exact form.
[[nodiscard]] double share_of(const SampledForm& form, int group);

/// How many groups hold draws; all of them for an exact form.
[[nodiscard]] int groups_in(const SampledForm& form);

[[nodiscard]] Tails tails_of(const SampledForm& form);

/// Whether it has so few draws for each feature that its optimum is largely noise.
[[nodiscard]] bool is_thin(const SampledForm& form);

/// Sums over each group's draws, from which b and c follow when A is known:
///
///     b = mean(cross)                              without `mean_row`
///     b = mean_row * mean(y) + cov(row, y)         with it, which removes the noise of the rows' own mean
struct GroupSums {
  GroupSums() = default;
  GroupSums(Index dimension, Vector known_mean_row);

  /// Counts a draw and its target, and returns its group, to which the caller adds its row.
  Index count(Index label, double target);

  Index rows_per_draw = 1;
  Vector counts;
  Matrix cross;    ///< d × groups: row * y
  Vector squares;  ///< |y|^2
  Vector mean_row;
  Matrix rows;  ///< d × groups; this and `targets` are kept only with `mean_row`
  Vector targets;
  Tails tails = Tails::kLight;
};

[[nodiscard]] SampledForm with_known_matrix(std::shared_ptr<const Curvature> A, GroupSums sums);

/// A linear map from forms to forms. Being linear, it can be applied to the form of any choice of groups, so the result
/// still has a jackknife.
struct FormMap {
  std::function<QuadraticForm(const QuadraticForm&)> apply;

  /// Writes what is needed to apply it again. It is empty for a map whose result is never saved.
  std::function<void(FormArrays&)> store{};
};

[[nodiscard]] SampledForm mapped(const SampledForm& form, FormMap map);

inline constexpr int kFormFormat = 2;

/// A derived form's sources are stored beside it, with this before their arrays' names.
[[nodiscard]] inline std::string prefix_of_source(Index position) { return "source" + std::to_string(position) + "_"; }

/// Each step of a derivation lengthens the names, so this bounds the steps, at about 100.
inline constexpr std::size_t kLongestFormKey = 820;

[[nodiscard]] std::string encode_form(const SampledForm& form);
[[nodiscard]] SampledForm decode_form(std::string_view bytes, const std::string& encoding = {});

}  // namespace incompat::detail
