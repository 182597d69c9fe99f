#include "inputs/classes.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "model/outputs.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

constexpr std::string_view kAsLabel = "label:";
constexpr std::string_view kAsPosition = "position:";

/// A spreadsheet may write 3 as 3.0, or as 3,0. But 3,000 may be three thousand.
std::optional<double> class_number_in(std::string text) {
  if (text.ends_with(",0") || text.ends_with(",00")) std::ranges::replace(text, ',', '.');
  return parse_number(text);
}

bool is_position(double number) { return number >= 0 && number < 1e15 && number == std::floor(number); }

Index position_in(const std::string& text) {
  const double number = class_number_in(text).value_or(-1);
  require(is_position(number), "{} is not a class. Write a whole number that is not negative, or a label.",
          printable(text));
  return static_cast<Index>(number);
}

}  // namespace

ClassReader::ClassReader(const std::vector<std::string>& labels, const std::vector<std::string>& targets)
    : labels_(&labels) {
  if (labels.empty() || !std::ranges::all_of(labels, [](const auto& one) { return parse_number(one).has_value(); })) {
    return;
  }
  for (const std::string& label : labels) numbers_.push_back(parse_number(label).value_or(0));
  std::set<double> given;
  for (const std::string& target : targets) {
    if (const auto number = class_number_in(target)) given.insert(*number);
  }
  const auto count = static_cast<double>(labels.size());
  may_be_labels_ = std::ranges::all_of(given, [&](double number) { return labelled(number) >= 0; });
  may_be_positions_ = std::ranges::all_of(given, [&](double number) { return is_position(number) && number < count; });
}

Index ClassReader::labelled(double number) const {
  const auto found = std::ranges::find(numbers_, number);
  return found == numbers_.end() ? -1 : found - numbers_.begin();
}

Index ClassReader::position_of(const std::string& target) const {
  if (target.starts_with(kAsLabel)) {
    const std::string label = target.substr(kAsLabel.size());
    const Index by_number = labelled(parse_number(label).value_or(NAN));
    return by_number >= 0 ? by_number : class_named(*labels_, label);
  }
  if (target.starts_with(kAsPosition)) return position_in(target.substr(kAsPosition.size()));
  const std::optional<double> number = class_number_in(target);
  if (!number) return class_named(*labels_, target);
  const Index as_label = labelled(*number);
  if (may_be_labels_ && !may_be_positions_) return as_label;
  const Index position = position_in(target);
  if (as_label < 0 || as_label == position || (may_be_positions_ && !may_be_labels_)) return position;
  refuse(
      "the model's classes are the numbers {0} to {1}, so the target {2} could be a label or a position from 0. "
      "Write 'label:{2}' or 'position:{2}'.",
      printable(labels_->front()), printable(labels_->back()), position);
}

}  // namespace incompat::detail
