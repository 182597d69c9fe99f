// The experiments of Novello, Fel and Vigouroux (2022) on any model and images, as Markdown: their tables of methods,
// their grid-size sweep, and their stability curves.
//
//     paper_tables MODEL.pt INPUTS [GRIDS [DRAWS]]
//
// GRIDS is a list such as 5,7,10. DRAWS serves each infidelity behind the sweep's pattern index.
#include <fmt/format.h>

#include <chrono>
#include <incompat/incompat.hpp>
#include <incompat/runtimes/torch.hpp>
#include <sstream>

namespace {

using namespace incompat;  // NOLINT(google-build-using-namespace): this is its program

/// Means over inputs, with their standard errors.
class Table {
 public:
  explicit Table(std::string header) : header_(std::move(header)) {}

  void add(const std::string& row, const std::vector<std::optional<double>>& values) {
    if (!cells_.contains(row)) order_.push_back(row);
    cells_[row].resize(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (const auto value = values[i]) cells_[row][i].push_back(*value);
    }
  }

  void print() const {
    fmt::print("\n| {} |\n|---|", header_);
    for (Index i = 0; i < std::ranges::count(header_, '|'); ++i) fmt::print("---|");
    for (const std::string& row : order_) {
      fmt::print("\n| {} |", row);
      for (const std::vector<double>& cell : cells_.at(row)) fmt::print(" {} |", text_of(cell));
    }
    fmt::print("\n");
  }

 private:
  static std::string text_of(const std::vector<double>& cell) {
    if (cell.size() < 2) return cell.empty() ? "undefined" : fmt::format("{:.3f}", cell[0]);
    const Eigen::Map<const Eigen::ArrayXd> values(cell.data(), std::ssize(cell));
    const auto count = static_cast<double>(cell.size());
    return fmt::format("{:.3f} ± {:.3f}", values.mean(),
                       std::sqrt((values - values.mean()).square().mean() / (count - 1)));
  }

  std::string header_;
  std::vector<std::string> order_;
  std::map<std::string, std::vector<std::vector<double>>> cells_;
};

std::optional<double> area(Probe& probe, const std::string& name, const Vector& map) {
  return score(probe, name + "_auc:steps=20", map).value;
}

struct Study {
  std::vector<std::string> grids;
  Index draws = 0;
  Table methods{"method | Deletion ↓ | Insertion ↑ | μFidelity ↑ | seconds"};
  Table sweep{"grid | HSIC's Deletion ↓ | HSIC's Insertion ↑ | deletion–insertion pattern index"};
  Table stability{"passes | HSIC's Deletion | RISE's | Sobol's"};

  void add(Model& model, const Input& input) {
    // One probe for it all: it remembers its masks, so the stability curves reuse the methods' passes.
    Probe probe(model, input, {.features = "pixels", .output = "probability"});
    for (const char* method :
         {"saliency", "gradient_input", "integrated_gradients", "smoothgrad", "gradcam_pp", "vargrad", "lime",
          "kernel_shap", "rise", "sobol", "hsic:preset=efficient", "hsic:preset=accurate", "random"}) {
      Probe fresh = probe.moved_to(input.values);  // so that the gradient of one method is not free for the next
      const auto start = std::chrono::steady_clock::now();
      const Vector map = explain(std::string_view(method) == "gradient_input" ? fresh : probe, method).values;
      const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
      methods.add(method, {area(probe, "deletion", map), area(probe, "insertion", map),
                           score(probe, "mu_fidelity:grid=7", map).value, seconds.count()});
    }
    for (const int n : {2, 4, 8, 15}) {
      const auto deletion = [&](const std::string& method) {
        return area(probe, "deletion", explain(probe, method).values);
      };
      const std::string passes = std::to_string(51 * n);
      stability.add(passes, {deletion(n == 15 ? "hsic" : "hsic:samples=" + passes), deletion("rise:samples=" + passes),
                             deletion(fmt::format("sobol:n={}", n))});
    }
    for (const std::string& grid : grids) {
      const Vector map = explain(probe, "hsic:grid=" + grid).values;
      Probe cells(model, input, {.features = "grid:" + grid});
      const Finding finding =
          assess(measure(cells, "deletion_infidelity", draws).form, measure(cells, "insertion_infidelity", draws).form);
      sweep.add(grid, {area(probe, "deletion", map), area(probe, "insertion", map),
                       finding.pattern_index ? std::optional(finding.pattern_index->value) : std::nullopt});
    }
  }
};

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> given(words + 1, words + count);
  if (given.size() < 2) throw InvalidInput("usage: paper_tables MODEL.pt INPUTS [GRIDS [DRAWS]]");
  Study study{.draws = given.size() > 3 ? std::stol(given[3]) : 1024};
  std::istringstream grids(given.size() > 2 ? given[2] : "5,6,7,8,9,10");
  for (std::string grid; std::getline(grids, grid, ',');) study.grids.push_back(grid);
  const auto model = load_torchscript(given[0]);
  for (const InputSource& source : find_inputs({given[1]}, *model)) {
    fmt::print(stderr, "{}\n", source.name);
    study.add(*model, source.load());
  }
  for (const Table* table : {&study.methods, &study.sweep, &study.stability}) table->print();
} catch (const std::exception& error) {
  std::fprintf(stderr, "paper_tables: %s\n", error.what());
  return 2;
}
