#include "probe/readout.hpp"

#include "games/maps.hpp"
#include "model/outputs.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

bool sum_to_one(const Rows& values) {
  return values.cols() > 1 && values.minCoeff() >= 0 &&
         ((values.rowwise().sum().array() - 1).abs() < kSumsWithin).all();
}

bool asks_for_probability(const ProbeOptions& options) { return !options.output.empty() && options.output != "logit"; }

/// A network's unbounded outputs for several classes are logits, by the field's convention.
OutputKind kind_of_several_outputs(const Rows& ends, const Explore& explore) {
  if (sum_to_one(ends)) return OutputKind::kProbabilities;
  const OutputReach reach = explore(ends);
  if (reach == OutputReach::kUnbounded) return OutputKind::kLogits;
  return reach == OutputReach::kSaturates ? OutputKind::kIndependentProbabilities : OutputKind::kUnknown;
}

[[noreturn]] void refuse_target_of_one_output(Index target) {
  refuse(
      "the model has one output, and the target {} could be a class or a position among the outputs. Pass "
      "[[returns=logits]] or [[returns=probabilities]] for a classifier of two classes, or leave [[target]] out to "
      "explain the output itself.",
      target);
}

double sigmoid(double logit) { return 1 / (1 + std::exp(-logit)); }

double log_sigmoid(double logit) { return std::min(logit, 0.0) - std::log1p(std::exp(-std::abs(logit))); }

double log_of(double probability) { return std::log(std::max(probability, Readout::kLeastProbability)); }

void require_finite(const Outputs& outputs, Index row) {
  require(outputs.values.row(row).allFinite(),
          "the model returned NaN or infinity. Check its weights, and that it can take the baseline ([[baseline]]).");
}

void require_as_many(Index first, Index later) {
  require(first == later, "the model returned {} outputs and then {}. It must return as many each time.", first, later);
}

}  // namespace

void require_output_words(const ProbeOptions& options) {
  const auto outputs = {"", "logit", "probability", "log_odds", "log_probability", "detection"};
  require(std::ranges::find(outputs, options.output) != outputs.end(),
          "'{}' is not an output. Use logit, probability, log_odds, log_probability or detection.", options.output);
  require(output_kind_named(options.returns).has_value(),
          "'{}' is not what a model returns. Use logits, probabilities, independent_logits, independent_probabilities "
          "or values.",
          options.returns);
}

Readout::Readout(const ModelInfo& info, const ProbeOptions& options, const Outputs& at_input,
                 const Outputs& at_baseline, const Explore& explore) {
  require_output_words(options);
  require_finite(at_input, 0);
  if (explains_a_detection(info, options)) {
    choose_detection(info, options, at_input);
    return;
  }
  outputs_ = at_input.values.cols();
  require(outputs_ > 0 && squeezed(at_input.shape).size() <= 1,
          "the model returns shape {} for one input, and not one score for each class. For a detector, pass "
          "[[output=detection]].",
          shape_text(at_input.shape));
  require_as_many(outputs_, at_baseline.values.cols());
  require_finite(at_baseline, 0);
  Rows ends(2, outputs_);
  ends << at_input.values.row(0), at_baseline.values.row(0);

  const OutputKind kind = settle_kind(info, options, ends, explore);
  settle_quantity(kind, options);
  choose_class(info, options, kind, ends.row(0));
  require_settled(Reading::kChosen);
  if (reads_probabilities_ || has_link()) target_.probability = read(at_input, 0)[1];
}

OutputKind Readout::kind_of_one_output(const ModelInfo& info, const ProbeOptions& options, const Rows& ends,
                                       const Explore& explore) {
  const bool is_network = !info.is_plain_function && (info.has_gradients || !info.input_shape.empty());
  const bool classifies = info.labels.size() == 2 || asks_for_probability(options);
  if (!is_network && !classifies && !options.target) {
    is_bare_number_ = true;
    return OutputKind::kUnknown;
  }
  const OutputReach reach = explore(ends);
  if (reach == OutputReach::kSaturates) return OutputKind::kIndependentProbabilities;
  if (reach == OutputReach::kUnbounded && classifies) return OutputKind::kLogits;
  // A function's unbounded number is a value, whose position is 0. Were the target 1 taken for a class, a data set's
  // labels 0 and 1 would both explain class 1.
  is_bare_number_ = reach == OutputReach::kUnbounded && !is_network;
  if (is_bare_number_ && options.target == 1) refuse_target_of_one_output(1);
  // A probability and a value are both used as they are, so an output that is no logit leaves no doubt.
  is_in_doubt_ = classifies || (is_network && reach == OutputReach::kUnbounded);
  return OutputKind::kUnknown;
}

OutputKind Readout::settle_kind(const ModelInfo& info, const ProbeOptions& options, const Rows& ends,
                                const Explore& explore) {
  using enum OutputKind;
  OutputKind kind = options.returns.empty() ? info.output : output_kind_named(options.returns).value_or(kUnknown);
  if (kind == kUnknown && outputs_ == 1) {
    kind = kind_of_one_output(info, options, ends, explore);
  } else if (kind == kUnknown) {
    kind = kind_of_several_outputs(ends, explore);
    is_in_doubt_ = kind == kUnknown;
  }
  reads_probabilities_ = kind == kProbabilities || kind == kIndependentProbabilities;
  require(!reads_probabilities_ || options.returns.empty() || lie_from_zero_to_one(ends),
          "the model's outputs run from {:.3g} to {:.3g}, so they are no probabilities. Check [[returns]].",
          ends.minCoeff(), ends.maxCoeff());
  are_exclusive_ = outputs_ > 1 && (kind == kLogits || (kind == kProbabilities && sum_to_one(ends)));
  has_link_ = kind == kLogits || kind == kIndependentLogits;
  return kind;
}

void Readout::require_settled(Reading reading) const {
  if (!is_in_doubt_ || position_of(reading) == 0) return;
  require(outputs_ > 1,
          "a probability is needed, and the model's one output could be a logit, a probability or a value. Pass "
          "[[returns=logits]] to put it through a sigmoid, or [[returns=probabilities]] or [[returns=values]] to use "
          "it as it is.");
  refuse(
      "a probability is needed, and the model's outputs stay within bounds without summing to 1, so they may not be "
      "logits. Pass [[returns=independent_probabilities]] for a multi-label model, [[returns=logits]] to put them "
      "through a softmax, or [[returns=values]].");
}

void Readout::settle_quantity(OutputKind kind, const ProbeOptions& options) {
  const std::string& output = options.output;
  const bool asks_for_own = !asks_for_probability(options);
  if (kind == OutputKind::kValues) {
    require(asks_for_own, "values have no {}. Leave [[output]] out, or pass [[returns=logits]] if they are logits.",
            output);
    target_.output = "value";
    return;
  }
  require(!reads_probabilities_ || output != "logit",
          "the model returns probabilities, and has no logits. Pass [[output=log_odds]] for log(p / (1 - p)), or leave "
          "[[output]] out to explain the probability.");
  if (output == "probability") quantity_ = Quantity::kProbability;
  if (output == "log_odds") quantity_ = Quantity::kLogOdds;
  if (output == "log_probability") quantity_ = Quantity::kLogProbability;
  target_.output = asks_for_own ? (reads_probabilities_ ? "probability" : "logit") : output;
  if (reads_probabilities_ && options.returns.empty() && target_.output == "probability") {
    notices_.push_back(
        {.text = "The model returns probabilities, so they are used as they are: no logits, and no second softmax."});
  }
}

void Readout::choose_class(const ModelInfo& info, const ProbeOptions& options, OutputKind kind, const Row& at_input) {
  const bool could_be_class = outputs_ == 1 && kind != OutputKind::kValues && !is_bare_number_;
  if (could_be_class && options.target == 0 && options.returns.empty() && info.labels.empty()) {
    refuse_target_of_one_output(0);
  }
  is_binary_ = outputs_ == 1 && kind != OutputKind::kValues &&
               (options.returns == "logits" || options.returns == "probabilities" || info.labels.size() == 2 ||
                options.target == 1);
  at_input.maxCoeff(&target_.predicted);
  if (is_binary_) target_.predicted = at_input[0] > (reads_probabilities_ ? 0.5 : 0) ? 1 : 0;
  target_.index = options.target.value_or(is_binary_ ? 1 : target_.predicted);
  require(target_.index >= 0 && target_.index < classes(),
          "target {} is out of range: the model has {} outputs. Give one from 0 to {}.", target_.index, outputs_,
          classes() - 1);
  target_.label = label_of(info, target_.index);

  if (kind == OutputKind::kValues && outputs_ > 1 && !options.target && info.labels.empty()) {
    const Phrase text =
        phrase("The model has {} outputs, and the largest is explained. Choose one with [[target]].", outputs_);
    notices_.push_back({Severity::kWarning, text.text(options.spelling)});
  }
}

double Readout::own_in(const Row& outputs) const {
  if (!is_binary_ || target_.index == 1) return outputs[column()];
  return (reads_probabilities_ ? 1 : 0) - outputs[0];
}

/// A class that has no rival is predicted when its probability is above one half.
double Readout::is_predicted_in(const Row& outputs) const {
  if (!are_exclusive_) return static_cast<double>(own_in(outputs) > (reads_probabilities_ ? 0.5 : 0));
  Index likeliest = 0;
  outputs.maxCoeff(&likeliest);
  return static_cast<double>(likeliest == column());
}

Readout Readout::aimed_at(Index target) const {
  Readout other = *this;
  other.target_.index = target;
  return other;
}

/// Summing the other classes' probabilities keeps digits that 1 - p would lose.
double Readout::probability_of_others(const Row& outputs) const {
  if (!are_exclusive_) return 1 - own_in(outputs);
  return outputs.head(column()).sum() + outputs.tail(outputs_ - column() - 1).sum();
}

double Readout::log_odds_from_logits(const Row& outputs) const {
  if (!are_exclusive_) return own_in(outputs);
  const auto before = outputs.head(column()).array();
  const auto after = outputs.tail(outputs_ - column() - 1).array();
  const auto largest_in = [](const auto& some) { return some.size() > 0 ? some.maxCoeff() : -HUGE_VAL; };
  const double rival = std::max(largest_in(before), largest_in(after));
  return outputs[column()] - rival - std::log((before - rival).exp().sum() + (after - rival).exp().sum());
}

Readings Readout::read(const Outputs& outputs, Index row) const {
  require_finite(outputs, row);
  if (is_detection()) {
    const double score = match(outputs, row);
    return {score, score, 0};
  }
  require_as_many(outputs_, outputs.values.cols());
  const Row all = outputs.values.row(row);
  const double own = own_in(all);
  const double leads = is_predicted_in(all);
  if (has_link()) {
    const double log_odds = log_odds_from_logits(all);
    return {own, sigmoid(log_odds), quantity_ == Quantity::kLogProbability ? log_sigmoid(log_odds) : log_odds, leads};
  }
  if (quantity_ == Quantity::kLogOdds) return {own, own, log_of(own) - log_of(probability_of_others(all)), leads};
  return {own, own, quantity_ == Quantity::kLogProbability ? log_of(own) : 0, leads};
}

int Readout::position_of(Reading reading) const {
  if (reading == Reading::kIsPredicted) return 3;
  if (reading != Reading::kChosen) return reading == Reading::kProbability ? 1 : 0;
  if (quantity_ == Quantity::kOwn) return 0;
  return quantity_ == Quantity::kProbability ? 1 : 2;
}

bool Readout::is_cut_off(const Readings& readings) const {
  return reads_probabilities_ && std::abs(readings[2]) >= -std::log(kLeastProbability) - kSumsWithin;
}

Eigen::RowVectorXd Readout::gradient_of_log_odds(const Row& outputs) const {
  const double sign = is_binary_ && target_.index == 0 ? -1 : 1;
  Eigen::RowVectorXd gradient = Eigen::RowVectorXd::Zero(outputs_);
  if (has_link()) {
    // Each rival pulls by its probability among the rivals.
    const double log_sum_of_rivals = outputs[column()] - log_odds_from_logits(outputs);
    if (are_exclusive_) gradient = -(outputs.array() - log_sum_of_rivals).exp();
    gradient[column()] = sign;
    return gradient;
  }
  const double others = std::max(probability_of_others(outputs), kLeastProbability);
  if (are_exclusive_) gradient.setConstant(-1 / others);
  gradient[column()] = sign * (1 / std::max(own_in(outputs), kLeastProbability) + (are_exclusive_ ? 0 : 1 / others));
  return gradient;
}

Rows Readout::unsaturated_weights(const Rows& outputs, Reading reading) const {
  require_as_many(outputs_, outputs.cols());
  Rows weights = Rows::Zero(outputs.rows(), outputs.cols());
  weights.col(column()).setConstant(is_binary_ && target_.index == 0 ? -1 : 1);
  if (!reads_probabilities_ && !(has_link() && position_of(reading) != 0)) return weights;
  for (Index row = 0; row < outputs.rows(); ++row) weights.row(row) = gradient_of_log_odds(outputs.row(row));
  return weights;
}

Rows Readout::weights(const Rows& outputs) const {
  require_as_many(outputs_, outputs.cols());
  Rows weights = Rows::Zero(outputs.rows(), outputs.cols());
  weights.col(column()).setConstant(is_binary_ && target_.index == 0 ? -1 : 1);
  if (quantity_ == Quantity::kOwn || (quantity_ == Quantity::kProbability && !has_link())) return weights;
  for (Index row = 0; row < outputs.rows(); ++row) {
    const Row all = outputs.row(row);
    if (quantity_ == Quantity::kLogOdds) {
      weights.row(row) = gradient_of_log_odds(all);
    } else if (has_link()) {
      const double log_odds = log_odds_from_logits(all);
      const double slope = sigmoid(-log_odds) * (quantity_ == Quantity::kProbability ? sigmoid(log_odds) : 1);
      weights.row(row) = slope * gradient_of_log_odds(all);
    } else {
      weights.row(row) /= std::max(own_in(all), kLeastProbability);
    }
  }
  return weights;
}

}  // namespace incompat::detail
