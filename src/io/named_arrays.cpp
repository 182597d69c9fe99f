#include "io/named_arrays.hpp"

#include <memory>
#include <nlohmann/json.hpp>

#include "io/encoding.hpp"
#include "io/zip.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

using nlohmann::json;

void flatten(const json& node, const Shape& shape, std::size_t axis, std::vector<double>& values) {
  if (axis < shape.size()) {
    require(node.is_array() && std::cmp_equal(node.size(), shape[axis]),
            "its rows differ in length. Give every row {} values.", shape[axis]);
    for (const json& child : node) flatten(child, shape, axis + 1, values);
  } else if (node.is_boolean()) {
    values.push_back(node.get<bool>() ? 1 : 0);
  } else {
    require(node.is_number(), "it holds {} where a number belongs. Write every value as a number.",
            node.is_null() ? "null or NaN" : fmt::format("a value of type {}", node.type_name()));
    values.push_back(node.get<double>());
  }
}

Array array_of(const json& node) {
  Array array;
  for (const json* level = &node; level->is_array(); level = &level->front()) {
    array.shape.push_back(std::ssize(*level));
    require(array.shape.size() <= 8, "its lists are nested too deeply. Write a number, a vector or a matrix.");
    if (level->empty()) break;
  }
  std::vector<double> values;
  flatten(node, array.shape, 0, values);
  array.values = Eigen::Map<const Vector>(values.data(), std::ssize(values));
  return array;
}

std::shared_ptr<json> parse_object(std::string_view bytes, const std::string& encoding) {
  require(std::ssize(bytes) <= limits::kTextBytes, "a JSON file is limited to {} bytes. Save it as .npz.",
          limits::kTextBytes);
  const std::string text = decode_text(bytes, encoding);
  const bool seems_a_table = text.find('{') == std::string::npos && text.find('[') == std::string::npos &&
                             text.find_first_of(",;\t ") != std::string::npos;
  require(!seems_a_table,
          "this is a table or plain text, and not named arrays. Save them as .npz, as in numpy.savez('form.npz', G=G, "
          "y=y), or as JSON.");
  try {
    auto object = std::make_shared<json>(json::parse(text, nullptr, true, /*ignore_comments=*/true));
    require(object->is_object(), "the JSON file must hold an object, such as {{\"A\": …, \"b\": …, \"c\": …}}.");
    return object;
  } catch (const json::exception& error) {
    require(text.find("NaN") == std::string::npos && text.find("Infinity") == std::string::npos,
            "it holds NaN or infinity. Check the draws that it was computed from.");
    const std::string_view what = error.what();
    refuse("it is neither a .npz archive nor valid JSON, or it is cut off ({}). Save it again.",
           printable(what.substr(what.find(' ') + 1, 200)));
  }
}

}  // namespace

NamedArrays parse_named_arrays(std::string_view bytes, const std::string& encoding) {
  require(!bytes.starts_with("\x93NUMPY"), "this is a single array. Save named arrays with numpy.savez.");
  require(!bytes.starts_with("MATLAB") && !bytes.starts_with("\x89HDF"),
          "this is a MATLAB or HDF5 file. Save its arrays as .npz, as in numpy.savez('form.npz', A=A, b=b, c=c) after "
          "scipy.io.loadmat, or as JSON, with MATLAB's jsonencode.");
  if (bytes.starts_with("PK")) {
    const ZipReader archive(bytes);
    const auto names = archive.array_names();
    return {{names.begin(), names.end()}, [archive](const std::string& name) { return archive.array(name); }};
  }
  const auto object = parse_object(bytes, encoding);
  NamedArrays arrays{.from_text = true};
  for (const auto& item : object->items()) arrays.names.insert(item.key());
  arrays.read = [object](const std::string& name) {
    return concerning(name, [&] {
      require(object->contains(name), "the file has no such key.");
      return array_of(object->at(name));
    });
  };
  return arrays;
}

}  // namespace incompat::detail
