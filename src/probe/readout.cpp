#include "probe/readout.hpp"

#include "probe/maps.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

constexpr Index kObjectness = 4;
constexpr Index kFirstClass = 5;

bool look_like_probabilities(const Rows& values) {
  return values.cols() > 1 && values.minCoeff() >= 0 && std::abs(values.sum() - 1) < 1e-2;
}

Eigen::Map<const Rows> boxes_in(const Outputs& outputs, Index row) {
  const Index width = outputs.shape.empty() ? outputs.values.cols() : outputs.shape.back();
  if (outputs.values.cols() == 0) return {nullptr, 0, kFirstClass};
  require(width >= kFirstClass && outputs.values.cols() % width == 0,
          "a detector must return rows of x1, y1, x2, y2, objectness and class scores, and this returns shape {}.",
          shape_text(outputs.shape));
  return {&outputs.values(row, 0), outputs.values.cols() / width, width};
}

double overlap(const Eigen::Array4d& a, const Eigen::Array4d& b) {
  const auto area = [](const Eigen::Array4d& box) { return (box.tail<2>() - box.head<2>()).max(0).prod(); };
  const double common = (a.tail<2>().min(b.tail<2>()) - a.head<2>().max(b.head<2>())).max(0).prod();
  return common > 0 ? common / (area(a) + area(b) - common) : 0;
}

std::string label_of(const ModelInfo& info, Index index) {
  return index < std::ssize(info.labels) ? info.labels[index] : "";
}

void require_finite(const Outputs& outputs, Index row) {
  require(outputs.values.row(row).allFinite(),
          "the model returned NaN or infinity. Check its weights, and that it can take the baseline ([[baseline]]).");
}

}  // namespace

bool explains_a_detection(const ModelInfo& info, const ProbeOptions& options) {
  return options.output == "detection" || info.output == OutputKind::kDetections || !options.box.empty();
}

Readout::Readout(const ModelInfo& info, const ProbeOptions& options, const Outputs& at_input,
                 const Outputs& at_baseline) {
  const std::string& output = options.output;
  require(output.empty() || output == "logit" || output == "probability" || output == "detection",
          "'{}' is not an output. Use logit, probability or detection.", output);
  require_finite(at_input, 0);
  if (explains_a_detection(info, options)) {
    choose_detection(info, options, at_input);
    return;
  }
  require(at_input.values.cols() > 0 && squeezed(at_input.shape).size() <= 1,
          "the model returns shape {} for one input, and not one score for each class. For a detector, pass "
          "[[output=detection]].",
          shape_text(at_input.shape));
  const bool probabilities = info.output == OutputKind::kProbabilities ||
                             (info.output == OutputKind::kUnknown && look_like_probabilities(at_input.values) &&
                              look_like_probabilities(at_baseline.values));
  choose_class(info, options, at_input, probabilities);
  if (probabilities) {
    notice_ = "The model returns probabilities, so they are used as they are: no logits, and no second softmax.";
  } else if (link_ == Link::kSigmoid) {
    notice_ = "The model returns one number, which is taken for a logit and passed through a sigmoid.";
  }
}

void Readout::choose_class(const ModelInfo& info, const ProbeOptions& options, const Outputs& at_input,
                           bool probabilities) {
  outputs_ = at_input.values.cols();
  at_input.values.row(0).maxCoeff(&target_.index);
  target_.predicted = target_.index;
  target_.index = options.target.value_or(target_.index);
  require(target_.index >= 0 && target_.index < outputs_,
          "target {} is out of range: the model has {} outputs. Give one from 0 to {}.", target_.index, outputs_,
          outputs_ - 1);
  on_probability_ = options.output == "probability";
  if (!probabilities && outputs_ > 1) link_ = Link::kSoftmax;
  if (!probabilities && outputs_ == 1 && on_probability_) link_ = Link::kSigmoid;
  target_.label = label_of(info, target_.index);
  target_.output = probabilities || on_probability_ ? "probability" : "logit";
  if (probabilities || link_ != Link::kNone) target_.probability = read(at_input, 0)[1];
}

void Readout::choose_detection(const ModelInfo& info, const ProbeOptions& options, const Outputs& at_input) {
  const auto boxes = boxes_in(at_input, 0);
  target_.output = "detection";
  if (!options.box.empty()) {
    const std::vector<double>& box = options.box;
    require(box.size() == 5 && box[2] > box[0] && box[3] > box[1] && box[4] >= 0 && box[4] < 1e6,
            "a box is x1,y1,x2,y2,CLASS, with x2 > x1 and y2 > y1.");
    target_.index = static_cast<Index>(box[4]);
    reference_ = Vector::Unit(kFirstClass + target_.index + 1, kFirstClass + target_.index);
    reference_.head(4) = Eigen::Map<const Vector>(box.data(), 4);
  } else {
    require(boxes.rows() > 0 && boxes.col(kObjectness).maxCoeff(&target_.predicted) > 0,
            "the detector finds nothing in this input. Give the box to explain with [[box]].");
    target_.index = options.target.value_or(target_.predicted);
    require(target_.index >= 0 && target_.index < boxes.rows(),
            "target {} is out of range: the detector returns {} boxes.", target_.index, boxes.rows());
    reference_ = boxes.row(target_.index);
    target_.probability = reference_[kObjectness];
  }
  target_.box.assign(reference_.begin(), reference_.begin() + 4);
  if (reference_.size() == kFirstClass) return;
  Index likeliest = 0;
  reference_.tail(reference_.size() - kFirstClass).maxCoeff(&likeliest);
  target_.label = label_of(info, likeliest);
}

double Readout::match(const Outputs& outputs, Index row) const {
  const auto boxes = boxes_in(outputs, row);
  const Vector wanted = reference_.tail(reference_.size() - kFirstClass);
  const Index classes = boxes.cols() - kFirstClass;
  require(boxes.rows() == 0 || classes == 0 || classes >= wanted.size(),
          "the box's class is out of range: the detector has {} classes.", classes);
  double best = 0;
  for (Index i = 0; i < boxes.rows(); ++i) {
    double cosine = 1;
    if (classes > 0) {
      const double lengths = boxes.row(i).tail(classes).norm() * wanted.norm();
      cosine = lengths > 0 ? boxes.row(i).segment(kFirstClass, wanted.size()).dot(wanted) / lengths : 0;
    }
    best = std::max(best, overlap(boxes.row(i).head<4>(), reference_.head<4>()) * boxes(i, kObjectness) * cosine);
  }
  return best;
}

Vector Readout::probabilities_of(const Vector& outputs) const {
  if (link_ == Link::kNone) return outputs;
  if (link_ == Link::kSigmoid) return 1 / (1 + (-outputs.array()).exp());
  const Vector powers = (outputs.array() - outputs.maxCoeff()).exp();
  return powers / powers.sum();
}

std::array<double, 2> Readout::read(const Outputs& outputs, Index row) const {
  require_finite(outputs, row);
  if (is_detection()) {
    const double score = match(outputs, row);
    return {score, score};
  }
  require(outputs.values.cols() == outputs_,
          "the model returned {} outputs and then {}. It must return as many each time.", outputs_,
          outputs.values.cols());
  return {outputs.values(row, target_.index), probabilities_of(outputs.values.row(row))[target_.index]};
}

int Readout::position_of(Reading reading) const {
  return reading == Reading::kProbability || (reading == Reading::kChosen && on_probability_) ? 1 : 0;
}

Rows Readout::weights(const Rows& outputs) const {
  require(outputs.cols() == outputs_, "the model returned {} outputs and then {}.", outputs_, outputs.cols());
  Rows weights = Rows::Zero(outputs.rows(), outputs.cols());
  weights.col(target_.index).setOnes();
  if (!on_probability_ || link_ == Link::kNone) return weights;
  for (Index row = 0; row < outputs.rows(); ++row) {
    const Vector p = probabilities_of(outputs.row(row));
    weights.row(row) = p[target_.index] * (weights.row(row) - p.transpose());
  }
  return weights;
}

}  // namespace incompat::detail
