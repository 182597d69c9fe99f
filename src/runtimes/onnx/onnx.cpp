#include "incompat/runtimes/onnx.hpp"

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "model/files.hpp"
#include "model/metadata.hpp"
#include "model/outputs.hpp"
#include "model/rules.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

Ort::Env& environment() {
  static Ort::Env shared(ORT_LOGGING_LEVEL_FATAL, "incompat");
  return shared;
}

ONNXTensorElementDataType element_of(const Ort::TypeInfo& type) {
  return type.GetONNXType() == ONNX_TYPE_TENSOR ? type.GetTensorTypeAndShapeInfo().GetElementType()
                                                : ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
}

/// Calls `visit` with a number of the element's type. Returns false if the element is no number that is known here.
template <class Visit>
bool with_type(ONNXTensorElementDataType element, const Visit& visit) {
  const auto one_of = [&]<class... Types>(Types... zeros) {
    return ((element == Ort::TypeToTensorType<Types>::type && (visit(zeros), true)) || ...);
  };
  return one_of(float{}, double{}, Ort::Float16_t{}, bool{}, std::int8_t{}, std::int16_t{}, std::int32_t{},
                std::int64_t{}, std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
}

bool is_real(ONNXTensorElementDataType element) {
  return element == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT || element == ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE ||
         element == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16;
}

bool is_whole(ONNXTensorElementDataType element) {
  return !is_real(element) && with_type(element, [](auto /*zero*/) {});
}

/// ONNX Runtime's float16 converts only from and to float.
template <class To, class From>
To converted(From value) {
  if constexpr (std::is_class_v<To> || std::is_class_v<From>) {
    return static_cast<To>(static_cast<float>(value));
  } else {
    return static_cast<To>(value);
  }
}

/// Refuses numbers that a cast would round or wrap around.
template <class Whole>
void require_fit(const Rows& inputs) {
  using Limits = std::numeric_limits<Whole>;
  require_whole_numbers(inputs);
  require(
      (inputs.array() >= static_cast<double>(Limits::min()) && inputs.array() < std::ldexp(1.0, Limits::digits)).all(),
      "the model takes whole numbers from {} to {}, and was to get others. Give it an input and a [[baseline]] in "
      "that range.",
      +Limits::min(), +Limits::max());
}

/// scikit-learn's converter gives each input's probabilities as a map from the classes: its ZipMap.
bool is_list_of_maps(const Ort::TypeInfo& type) {
  return type.GetONNXType() == ONNX_TYPE_SEQUENCE &&
         type.GetSequenceTypeInfo().GetSequenceElementType().GetONNXType() == ONNX_TYPE_MAP;
}

std::vector<NamedResult> results_of(const Ort::Session& session) {
  const Ort::AllocatorWithDefaultOptions allocator;
  std::vector<NamedResult> results;
  results.reserve(session.GetOutputCount());
  for (std::size_t i = 0; i < session.GetOutputCount(); ++i) {
    const Ort::TypeInfo type = session.GetOutputTypeInfo(i);
    results.push_back(
        {session.GetOutputNameAllocated(i, allocator).get(), is_real(element_of(type)) || is_list_of_maps(type)});
  }
  return results;
}

Outputs outputs_in_maps(const Ort::Value& maps) {
  const Ort::AllocatorWithDefaultOptions allocator;
  Rows rows;
  for (int i = 0; std::cmp_less(i, maps.GetCount()); ++i) {
    const Ort::Value values = maps.GetValue(i, allocator).GetValue(1, allocator);
    const auto width = static_cast<Index>(values.GetTensorTypeAndShapeInfo().GetElementCount());
    if (i == 0) rows.resize(static_cast<Index>(maps.GetCount()), width);
    require(width == rows.cols(), "the model returns {} classes and then {}. It must return as many each time.",
            rows.cols(), width);
    std::copy_n(values.GetTensorData<float>(), width, rows.row(i).data());
  }
  return {rows};
}

std::vector<std::string> labels_in_maps(const Ort::Value& maps) {
  const Ort::AllocatorWithDefaultOptions allocator;
  const Ort::Value keys = maps.GetValue(0, allocator).GetValue(0, allocator);
  const auto type = keys.GetTensorTypeAndShapeInfo();
  const bool are_texts = type.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING;
  std::vector<std::string> labels;
  labels.reserve(type.GetElementCount());
  for (std::size_t i = 0; i < type.GetElementCount(); ++i) {
    labels.push_back(are_texts ? keys.GetStringTensorElement(i)
                               : std::to_string(keys.GetTensorData<std::int64_t>()[i]));
  }
  return labels;
}

std::string description_in(const Ort::Session& session) {
  const Ort::AllocatorWithDefaultOptions allocator;
  for (const char* key : kOnnxMetadataKeys) {
    if (const auto text = session.GetModelMetadata().LookupCustomMetadataMapAllocated(key, allocator))
      return text.get();
  }
  return {};
}

class OnnxModel final : public Model {
 public:
  OnnxModel(Ort::Session session, ModelInfo info, const std::string& result)
      : Model(std::move(info)), session_(std::move(session)) {
    require(session_.GetInputCount() == 1, "the model has {} inputs. Export it with one.", session_.GetInputCount());
    const Ort::TypeInfo input = session_.GetInputTypeInfo(0);
    takes_ = element_of(input);
    require(is_real(takes_) || is_whole(takes_),
            "the model's input is not made of floats, integers or booleans. Export it with one of those.");
    mutable_info().takes_codes = is_whole(takes_);
    const Ort::AllocatorWithDefaultOptions allocator;
    input_name_ = session_.GetInputNameAllocated(0, allocator).get();
    if (const Shape shape = input.GetTensorTypeAndShapeInfo().GetShape(); !shape.empty()) {
      fixed_batch_ = std::max<Index>(0, shape[0]);
      mutable_info().input_shape.assign(shape.begin() + 1, shape.end());
    }
    read_metadata(description_in(session_), mutable_info());
    choose_output(result);
  }

  Outputs forward(const Shape& shape, const Rows& inputs) override {
    if (fixed_batch_ == 0) return run(shape, inputs);
    std::vector<Outputs> parts;
    Index width = 0;
    for (Index first = 0; first < inputs.rows(); first += fixed_batch_) {
      // The last batch is filled up with copies, whose outputs are dropped.
      Rows batch = inputs.row(first).replicate(fixed_batch_, 1);
      const Index count = std::min(fixed_batch_, inputs.rows() - first);
      batch.topRows(count) = inputs.middleRows(first, count);
      parts.push_back(run(shape, batch));
      require(parts.back().values.rows() == fixed_batch_, "the model's output has no batch axis. Export it with one.");
      width = std::max(width, parts.back().values.cols());
    }
    // A detector may return another number of boxes each time.
    Outputs all{Rows::Zero(std::ssize(parts) * fixed_batch_, width)};
    for (Index i = 0; i < std::ssize(parts); ++i) {
      all.values.block(i * fixed_batch_, 0, fixed_batch_, parts[i].values.cols()) = parts[i].values;
      if (parts[i].values.cols() == width) all.shape = parts[i].shape;
    }
    all.values.conservativeResize(inputs.rows(), Eigen::NoChange);
    return all;
  }

 private:
  void choose_output(const std::string& wanted) {
    const std::vector<NamedResult> results = results_of(session_);
    const ChosenResult chosen = choose_result(results, wanted);
    output_name_ = results[chosen.position].name;
    const auto gives = element_of(session_.GetOutputTypeInfo(chosen.position));
    require(results[chosen.position].real || (is_whole(gives) && !wanted.empty()),
            "the model has no output of real numbers, or '{0}' is none. If it holds a class's number, export the "
            "scores. If its whole numbers are scores, pass [[result={0}]].",
            output_name_);
    if (gives == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16) mutable_info().rounding = 0x1p-10;
    if (chosen.notice) mutable_info().notices.push_back(*chosen.notice);

    // Only a pass shows a map's keys.
    const Shape& shape = info().input_shape;
    const bool is_known = shape.size() == 1 && shape[0] > 0 && shape[0] <= limits::kInputEntries;
    if (is_known && info().labels.empty() && is_list_of_maps(session_.GetOutputTypeInfo(chosen.position))) {
      mutable_info().labels = labels_in_maps(call(shape, Rows::Zero(std::max<Index>(1, fixed_batch_), shape[0])));
    }
  }

  Ort::Value call(const Shape& shape, const Rows& inputs) {
    Shape whole{inputs.rows()};
    whole.insert(whole.end(), shape.begin(), shape.end());
    Ort::Value tensor =
        Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), whole.data(), whole.size(), takes_);
    with_type(takes_, [&]<class Type>(Type /*zero*/) {
      if constexpr (std::is_integral_v<Type>) require_fit<Type>(inputs);
      std::transform(inputs.data(), inputs.data() + inputs.size(), tensor.GetTensorMutableData<Type>(),
                     [](double value) { return converted<Type>(value); });
    });
    const char* const input = input_name_.c_str();
    const char* const output = output_name_.c_str();
    return std::move(session_.Run(Ort::RunOptions(), &input, &tensor, 1, &output, 1).at(0));
  }

  Outputs run(const Shape& shape, const Rows& inputs) {
    try {
      const Ort::Value result = call(shape, inputs);
      if (!result.IsTensor()) return outputs_in_maps(result);
      const auto type = result.GetTensorTypeAndShapeInfo();
      Shape found = type.GetShape();
      const bool detects = info().output == OutputKind::kDetections;
      if (found.empty() || (inputs.rows() == 1 && found.size() == (detects ? 2 : 1))) found.insert(found.begin(), 1);
      const Index rows = found[0];
      const Index columns = static_cast<Index>(type.GetElementCount()) / std::max<Index>(1, rows);
      Outputs outputs{Rows(rows, columns), Shape(found.begin() + 1, found.end())};
      with_type(type.GetElementType(), [&]<class Type>(Type /*zero*/) {
        const Type* values = result.GetTensorData<Type>();
        std::transform(values, values + outputs.values.size(), outputs.values.data(),
                       [](Type value) { return converted<double>(value); });
      });
      return outputs;
    } catch (const Ort::Exception& error) {
      refuse(Fault::kModel, "the model failed on an input of shape {}: {}", shape_text(shape), printable(error.what()));
    }
  }

  Ort::Session session_;
  std::string input_name_;
  std::string output_name_;
  Index fixed_batch_ = 0;
  ONNXTensorElementDataType takes_ = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
};

/// Adds the CUDA provider, if one is asked for and can be had. ONNX Runtime does not count devices, so only trying
/// shows whether there is one.
std::string place(Ort::SessionOptions& settings, const RuntimeOptions& options) {
  const auto providers = Ort::GetAvailableProviders();
  const bool built_in = std::ranges::find(providers, "CUDAExecutionProvider") != providers.end();
  const std::optional<int> gpu = gpu_for(options, built_in ? gpus_of_driver() : 0, "ONNX Runtime");
  if (!gpu) return "cpu";
  try {
    OrtCUDAProviderOptionsV2* cuda = nullptr;
    Ort::ThrowOnError(Ort::GetApi().CreateCUDAProviderOptions(&cuda));
    const std::unique_ptr<OrtCUDAProviderOptionsV2, void (*)(OrtCUDAProviderOptionsV2*)> owner(
        cuda, Ort::GetApi().ReleaseCUDAProviderOptions);
    const std::string index = std::to_string(*gpu);
    const std::array keys{"device_id", "use_tf32"};
    const std::array values{index.c_str(), options.precision == "tf32" ? "1" : "0"};
    Ort::ThrowOnError(Ort::GetApi().UpdateCUDAProviderOptions(cuda, keys.data(), values.data(), keys.size()));
    settings.AppendExecutionProvider_CUDA_V2(*cuda);
    return "cuda:" + index;
  } catch (const Ort::Exception& error) {
    require(options.device == "auto", "no CUDA device is available ({}). Pass [[device=cpu]] or auto.",
            printable(error.what()));
    return "cpu";
  }
}

}  // namespace

std::unique_ptr<Model> load_onnx(const std::filesystem::path& path, const RuntimeOptions& options) {
  require(options.precision != "bf16",
          "ONNX models run in the precision that they were exported in. Use [[precision=fp32]].");
  Ort::Env& shared = environment();
  Ort::SessionOptions settings;
  if (options.threads) settings.SetIntraOpNumThreads(*options.threads);
  const ModelInfo info{.name = path.string(),
                       .output = options.detector ? OutputKind::kDetections : OutputKind::kUnknown,
                       .device = place(settings, options),
                       .precision = options.precision,
                       .fingerprint = fingerprint_of_file(path)};
  return concerning(path.string(), [&]() -> std::unique_ptr<Model> {
    try {
      return std::make_unique<OnnxModel>(Ort::Session(shared, path.c_str(), settings), info, options.result);
    } catch (const Ort::Exception& error) {
      refuse("ONNX Runtime cannot load the model; it may be cut off ({}). Export it again.", printable(error.what()));
    }
  });
}

}  // namespace incompat
