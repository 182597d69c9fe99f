// The games of incompat/_games as the core's games, with or without the real numbers behind their features.
#include <nanobind/stl/string_view.h>

#include "common.hpp"
#include "games/labels.hpp"
#include "games/removal.hpp"
#include "games/table_game.hpp"
#include "io/encoding.hpp"
#include "io/file.hpp"
#include "model/batches.hpp"
#include "model/metadata.hpp"
#include "probe/options.hpp"
#include "run/calls.hpp"
#include "support/require.hpp"

namespace incompat::python {
namespace {

using detail::TensorGame;

/// Calls `play` of a game from _own_games.py or _with_entries.py. Python owns this object, so it is destroyed with the
/// interpreter's lock held.
class PythonGame final : public Game {
 public:
  PythonGame(nb::object game, const nb::bytes& identity, std::string fingerprint, const ModelInfo& model,
             std::optional<Answer> answer)
      : PythonGame(std::move(game), 1) {
    identity_.assign(identity.c_str(), identity.size());
    fingerprint_ = std::move(fingerprint);
    model_ = model;
    answer_ = std::move(answer);
  }

  /// This game is for `with_entries`, which takes the identity and the model's description from the entries.
  PythonGame(nb::object game, Index rows_per_mask)
      : game_(std::move(game)),
        features_(nb::cast<Index>(game_.attr("features"))),
        names_(nb::cast<std::vector<std::string>>(game_.attr("feature_names"))),
        rows_per_mask_(rows_per_mask) {}

  Index features() const override { return features_; }
  std::string identity() const override { return identity_; }
  std::string fingerprint() const override { return fingerprint_; }
  std::vector<std::string> feature_names() const override { return names_; }
  const ModelInfo& model() const override { return model_; }
  std::optional<Answer> answer() const override { return answer_; }
  Index rows_per_mask() const override { return rows_per_mask_; }

  Outputs play(const BitRows& kept) override { return run(kept, 0, kept.rows() * rows_per_mask()); }

  /// A batch may end in the middle of a mask's background rows.
  void play_batches(const BitRows& kept, Index batch, const OutputSink& sink) override {
    detail::in_batches(
        kept.rows() * rows_per_mask(), batch, [&](Index first, Index count) { return run(kept, first, count); },
        [&](Index /*first*/, const Outputs& outputs) { sink(outputs); });
  }

  [[nodiscard]] const nb::object& object() const { return game_; }

 private:
  /// Each mask is passed once for each row of the background, beside that row's position.
  [[nodiscard]] Outputs run(const BitRows& kept, Index first, Index count) const {
    Eigen::Matrix<bool, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> masks(count, features_);
    Eigen::Matrix<Index, Eigen::Dynamic, 1> background_rows(count);
    masks.setZero();
    for (Index i = 0; i < count; ++i) {
      kept.for_each_one((first + i) / rows_per_mask_, [&](Index feature) { masks(i, feature) = true; });
      background_rows[i] = (first + i) % rows_per_mask_;
    }
    return in_python([&] {
      return outputs_of(
          nb::cast<Array>(game_.attr("play")(nb::cast(std::move(masks)), nb::cast(std::move(background_rows)))));
    });
  }

  nb::object game_;
  Index features_;
  std::vector<std::string> names_;
  Index rows_per_mask_;
  std::string identity_;
  std::string fingerprint_;
  ModelInfo model_;
  std::optional<Answer> answer_;
};

std::shared_ptr<TensorGame> declared_entries(Model& model, Input input, const detail::Removal& removal) {
  auto entries = std::dynamic_pointer_cast<TensorGame>(detail::baseline_game(model, std::move(input), removal));
  // A model learns from its first pass whether it has gradients, and the game's masks do not go this way.
  static_cast<void>(entries->runner().forward(entries->input().shape, entries->input().values.transpose()));
  return entries;
}

void bind_declared_entries(nb::module_& module) {
  nb::class_<detail::Removal>(module, "Removal")
      .def("__init__", [](detail::Removal* self,
                          const ProbeOptions& options) { new (self) detail::Removal(detail::removal_of(options)); })
      .def("background_fingerprint", [](const detail::Removal& self) { return self.background.fingerprint(); })
      .def("files", [](const detail::Removal& self) { return std::array{self.features.file, self.baseline.file}; });
  nb::class_<TensorGame, Game>(module, "Entries")
      .def("features", &TensorGame::features)
      .def("feature_names", &TensorGame::feature_names)
      .def("background_size", &TensorGame::rows_per_mask)
      .def("owners", [](const TensorGame& self) { return self.partition().owner(); })
      .def("values", [](const TensorGame& self) { return self.input().values; })
      .def("background", [](const TensorGame& self) { return self.background(); });
  module.def("entries_of", declared_entries, nb::keep_alive<0, 1>(), WithoutGil());
  module.def("with_entries", detail::with_entries);
  module.def("with_entries_of_words", detail::with_entries_of_words);
}

void bind_labels(nb::module_& module) {
  module.def("read_labels", detail::read_labels);
  module.def("groups_of_members", detail::groups_of_members);
  module.def("joined_names", detail::joined_names);
  module.def("merged_game", detail::merged_game);
}

using GameOfInput = std::function<std::shared_ptr<Game>(Input)>;

GameMaker game_maker_of(GameOfInput game_of) {
  return [make = from_python(std::move(game_of))](const Example& example) { return make(example.input); };
}

Report report_on_python_games(GameOfInput game_of, const ModelInfo& model, const std::vector<InputSource>& inputs,
                              const ReportOptions& options) {
  return detail::report_on_games(game_maker_of(std::move(game_of)), inputs, options, model);
}

/// `other_game_of` makes the games of the removal that is named `other`.
Report report_with_other_removal(GameOfInput game_of, const ModelInfo& model, const std::vector<InputSource>& inputs,
                                 const ReportOptions& options, std::string other, GameOfInput other_game_of) {
  return detail::report_on_games(game_maker_of(std::move(game_of)), inputs, options, model,
                                 detail::OtherRemoval{std::move(other), game_maker_of(std::move(other_game_of))});
}

}  // namespace

void bind_games(nb::module_& module) {
  nb::class_<ModelInfo>(module, "ModelInfo")
      .def(
          "__init__",
          [](ModelInfo* self, std::string name, std::string_view description, std::optional<Index> batch) {
            new (self)
                ModelInfo{.name = std::move(name), .precision = "fp64", .is_plain_function = true, .batch = batch};
            detail::read_metadata(description, *self);
          },
          nb::arg(), nb::arg(), nb::arg().none())
      .def_rw("name", &ModelInfo::name)
      .def_rw("device", &ModelInfo::device)
      .def_rw("precision", &ModelInfo::precision)
      .def_rw("fingerprint", &ModelInfo::fingerprint)
      .def_rw("batch", &ModelInfo::batch)
      .def_rw("usual_scores", &ModelInfo::usual_scores)
      .def_rw("usual_methods", &ModelInfo::usual_methods);
  nb::class_<Answer>(module, "Answer").def(nb::init<std::string, std::string, Index, double>());
  module.def("read_game_table", detail::read_game_table, WithoutGil());
  module.def("read_text", [](const std::filesystem::path& path, const std::string& encoding) {
    const std::string bytes = detail::read_file(path, limits::kTextBytes);
    return detail::concerning(path.string(), [&] { return detail::decode_text(bytes, encoding); });
  });
  module.def("info_of", [](const Model& model) { return model.info(); });
  nb::class_<Game>(module, "Game");  // NOLINT(bugprone-unused-raii): making it registers it
  bind_declared_entries(module);
  bind_labels(module);
  nb::class_<PythonGame, Game>(module, "PythonGame")
      .def(nb::init<nb::object, const nb::bytes&, std::string, const ModelInfo&, std::optional<Answer>>(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def(nb::init<nb::object, Index>());
  module.def("game_behind", [](const Probe& probe) {
    const auto* game = dynamic_cast<const PythonGame*>(&detail::unmerged_game(probe.game()));
    return game != nullptr ? game->object() : nb::none();
  });
  module.def("report_on_games", report_on_python_games, WithoutGil());
  module.def("report_on_games", report_with_other_removal, WithoutGil());
}

}  // namespace incompat::python
