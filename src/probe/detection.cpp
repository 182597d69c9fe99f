// The readout of a detector: how well any of its boxes matches the one that is explained.
#include "probe/readout.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

constexpr Index kObjectness = 4;
constexpr Index kFirstClass = 5;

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

}  // namespace

bool explains_a_detection(const ModelInfo& info, const ProbeOptions& options) {
  return options.output == "detection" || options.returns == "detections" ||
         (info.output == OutputKind::kDetections && options.returns.empty()) || !options.box.empty();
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

}  // namespace incompat::detail
