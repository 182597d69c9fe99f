/// Which of a model's classes a target means.
#pragma once

#include <string>
#include <vector>

#include "incompat/types.hpp"

namespace incompat::detail {

/// Reads the targets of one list. A number is a position from 0, unless the model's labels are other numbers. Then the
/// whole list has the one reading that fits all its numbers, and a number is refused if both fit and they differ.
class ClassReader {
 public:
  /// `targets` is the whole list. The labels must outlive this.
  ClassReader(const std::vector<std::string>& labels, const std::vector<std::string>& targets);

  /// The position of the class that a number, a label, "label:TEXT" or "position:NUMBER" means.
  [[nodiscard]] Index position_of(const std::string& target) const;

 private:
  [[nodiscard]] Index labelled(double number) const;

  const std::vector<std::string>* labels_;
  std::vector<double> numbers_;  ///< the labels, if all are numbers
  bool may_be_labels_ = false;
  bool may_be_positions_ = true;
};

}  // namespace incompat::detail
