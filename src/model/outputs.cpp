#include "model/outputs.hpp"

#include <algorithm>
#include <array>

#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

std::string title_of(const std::vector<NamedResult>& results, std::size_t position) {
  const std::string& name = results[position].name;
  return name.empty() ? std::to_string(position) : fmt::format("'{}'", printable(name));
}

std::string titles_of(const std::vector<NamedResult>& results) {
  std::vector<std::string> titles;
  titles.reserve(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) titles.push_back(title_of(results, i));
  return fmt::format("{}", fmt::join(titles, ", "));
}

std::size_t position_asked_for(const std::vector<NamedResult>& results, const std::string& wanted) {
  const auto named = std::ranges::find(results, wanted, &NamedResult::name);
  const Index count = std::ssize(results);
  const Index position = named != results.end() ? named - results.begin() : parse_integer(wanted).value_or(count);
  require(position >= -count && position < count, "the model has no result '{}'. Give [[result]] as one of: {}.",
          wanted, titles_of(results));
  return static_cast<std::size_t>(position < 0 ? position + count : position);
}

template <class Matches>
std::vector<Index> positions_where(const std::vector<std::string>& labels, const Matches& matches) {
  std::vector<Index> found;
  for (Index i = 0; i < std::ssize(labels); ++i) {
    if (matches(labels[i])) found.push_back(i);
  }
  return found;
}

std::string first_few(const std::vector<std::string>& labels) {
  constexpr Index kMostListed = 12;
  const auto end = labels.begin() + std::min(kMostListed, std::ssize(labels));
  return printable(fmt::format("{}{}", fmt::join(labels.begin(), end, "; "), end == labels.end() ? "" : "; …"));
}

}  // namespace

std::optional<OutputKind> output_kind_named(std::string_view name) {
  constexpr std::array<std::string_view, 7> kNames{
      "", "logits", "probabilities", "detections", "independent_logits", "independent_probabilities", "values"};
  const auto* found = std::ranges::find(kNames, name);
  return found == kNames.end() ? std::nullopt : std::optional(static_cast<OutputKind>(found - kNames.begin()));
}

std::string kind_made_by(const std::vector<std::string>& operations) {
  constexpr std::array kOnlyRearrange{"View", "Reshape", "Squeeze", "Unsqueeze", "Clone", "ToCopy", "Select", "Slice"};
  for (const std::string& operation : operations) {
    if (operation.starts_with("SigmoidBackward")) return "independent_probabilities";
    if (operation.starts_with("SoftmaxBackward")) return "probabilities";
    // A part of a log-softmax is no longer a full set of logits.
    if (operation.starts_with("LogSoftmaxBackward")) return &operation == operations.data() ? "logits" : "";
    if (std::ranges::none_of(kOnlyRearrange, [&](const char* word) { return operation.starts_with(word); })) break;
  }
  return "";
}

ChosenResult choose_result(const std::vector<NamedResult>& results, const std::string& wanted, Spelling spelling) {
  require(!results.empty(), "the model returns nothing. It must return its scores.");
  if (!wanted.empty()) return {position_asked_for(results, wanted)};
  // Converted classifiers put the predicted label beside the scores.
  if (std::ranges::count_if(results, &NamedResult::real) <= 1) {
    const auto real = std::ranges::find_if(results, &NamedResult::real);
    return {static_cast<std::size_t>(real == results.end() ? 0 : real - results.begin())};
  }
  for (const std::string_view name : {"logits", "probabilities"}) {
    const auto found =
        std::ranges::find_if(results, [&](const NamedResult& one) { return one.real && one.name == name; });
    if (found == results.end()) continue;
    const auto position = static_cast<std::size_t>(found - results.begin());
    return {position,
            Notice{.text = phrase("The model has the results {}, and {} is explained. Choose one with [[result]].",
                                  titles_of(results), title_of(results, position))
                               .text(spelling)}};
  }
  refuse("the model has the results {}, and more than one could be its scores. Choose one with [[result]].",
         titles_of(results));
}

Index class_named(const std::vector<std::string>& labels, const std::string& name) {
  require(!labels.empty(), "'{}' is not a class's number, and the model has no labels. Give a whole number from 0.",
          printable(name));
  const auto is_alike = [&](const std::string& label) { return lower(trim(label)) == lower(trim(name)); };
  std::vector<Index> found = positions_where(labels, [&](const std::string& label) { return label == name; });
  if (found.empty()) found = positions_where(labels, is_alike);
  if (found.empty()) {
    found = positions_where(labels,
                            [&](const std::string& label) { return std::ranges::any_of(split(label, ','), is_alike); });
  }
  require(!found.empty(), "the model has no class '{}'. Give its number, or one of: {}.", printable(name),
          first_few(labels));
  require(found.size() == 1, "the classes {} are all named '{}'. Give the number of one.", fmt::join(found, " and "),
          printable(name));
  return found[0];
}

}  // namespace incompat::detail
