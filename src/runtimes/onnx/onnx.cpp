#include "incompat/runtimes/onnx.hpp"

#include <onnxruntime_cxx_api.h>

#include <algorithm>

#include "model/metadata.hpp"
#include "model/rules.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

Ort::Env& environment() {
  static Ort::Env shared(ORT_LOGGING_LEVEL_FATAL, "incompat");
  return shared;
}

bool is_real(const Ort::TypeInfo& type) {
  if (type.GetONNXType() != ONNX_TYPE_TENSOR) return false;
  const auto element = type.GetTensorTypeAndShapeInfo().GetElementType();
  return element == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT || element == ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE;
}

std::string name_of_scores(const Ort::Session& session) {
  const Ort::AllocatorWithDefaultOptions allocator;
  std::vector<NamedOutput> outputs;
  outputs.reserve(session.GetOutputCount());
  for (std::size_t i = 0; i < session.GetOutputCount(); ++i) {
    outputs.push_back({session.GetOutputNameAllocated(i, allocator).get(), is_real(session.GetOutputTypeInfo(i))});
  }
  if (const auto chosen = output_to_explain(outputs)) return outputs[*chosen].name;
  refuse("the model has no output of real numbers. Export its scores as a tensor, without ZipMap.");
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
  OnnxModel(Ort::Session session, ModelInfo info) : Model(std::move(info)), session_(std::move(session)) {
    require(session_.GetInputCount() == 1, "the model has {} inputs. Export it with one.", session_.GetInputCount());
    const Ort::TypeInfo input = session_.GetInputTypeInfo(0);
    require(is_real(input), "the model's input is not float32 or float64. Export it with one of those.");
    const Ort::AllocatorWithDefaultOptions allocator;
    input_name_ = session_.GetInputNameAllocated(0, allocator).get();
    takes_doubles_ = input.GetTensorTypeAndShapeInfo().GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE;
    if (const Shape shape = input.GetTensorTypeAndShapeInfo().GetShape(); !shape.empty()) {
      fixed_batch_ = std::max<Index>(0, shape[0]);
      mutable_info().input_shape.assign(shape.begin() + 1, shape.end());
    }
    output_name_ = name_of_scores(session_);
    read_metadata(description_in(session_), mutable_info());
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
  template <class Real>
  Ort::Value call(const Shape& shape, const Rows& inputs) {
    Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> values = inputs.cast<Real>();
    Shape whole{inputs.rows()};
    whole.insert(whole.end(), shape.begin(), shape.end());
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    const Ort::Value tensor =
        Ort::Value::CreateTensor<Real>(memory, values.data(), values.size(), whole.data(), whole.size());
    const char* const input = input_name_.c_str();
    const char* const output = output_name_.c_str();
    return std::move(session_.Run(Ort::RunOptions(), &input, &tensor, 1, &output, 1).at(0));
  }

  Outputs run(const Shape& shape, const Rows& inputs) {
    try {
      const Ort::Value result = takes_doubles_ ? call<double>(shape, inputs) : call<float>(shape, inputs);
      const auto type = result.GetTensorTypeAndShapeInfo();
      Shape found = type.GetShape();
      const bool detects = info().output == OutputKind::kDetections;
      if (found.empty() || (inputs.rows() == 1 && found.size() == (detects ? 2 : 1))) found.insert(found.begin(), 1);
      const Index rows = found[0];
      const Index columns = static_cast<Index>(type.GetElementCount()) / std::max<Index>(1, rows);
      Outputs outputs{Rows(rows, columns), Shape(found.begin() + 1, found.end())};
      if (type.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE) {
        std::copy_n(result.GetTensorData<double>(), outputs.values.size(), outputs.values.data());
      } else {
        std::copy_n(result.GetTensorData<float>(), outputs.values.size(), outputs.values.data());
      }
      return outputs;
    } catch (const Ort::Exception& error) {
      refuse(Fault::kModel, "the model failed on an input of shape {}: {}", shape_text(shape), printable(error.what()));
    }
  }

  Ort::Session session_;
  std::string input_name_;
  std::string output_name_;
  Index fixed_batch_ = 0;
  bool takes_doubles_ = false;
};

/// Adds the CUDA provider, if one is asked for and can be had. ONNX Runtime does not count devices, so only trying
/// shows whether there is one.
std::string place(Ort::SessionOptions& settings, const RuntimeOptions& options) {
  const auto providers = Ort::GetAvailableProviders();
  const bool built_in = std::ranges::find(providers, "CUDAExecutionProvider") != providers.end();
  const std::optional<int> gpu = gpu_for(options, built_in ? 1024 : 0, "ONNX Runtime");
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
      return std::make_unique<OnnxModel>(Ort::Session(shared, path.c_str(), settings), info);
    } catch (const Ort::Exception& error) {
      refuse("ONNX Runtime cannot load the model; it may be cut off ({}). Export it again.", printable(error.what()));
    }
  });
}

}  // namespace incompat
