// Reports on games that have no tensor, and on streams.
#include "support.hpp"

namespace incompat::test {
namespace {

/// A sentence's mood is the sum of its words', and "not" turns the whole around. Removing a word deletes it.
class Sentence final : public Game {
 public:
  explicit Sentence(std::vector<std::string> words, double good = 2) : words_(std::move(words)), good_(good) {}

  Index features() const override { return std::ssize(words_); }
  std::string identity() const override { return std::accumulate(words_.begin(), words_.end(), std::string()); }
  std::vector<std::string> feature_names() const override { return words_; }

  std::vector<Index> inert_features() const override {
    std::vector<Index> inert;
    for (Index i = 0; i < features(); ++i) {
      if (words_[i] == "a") inert.push_back(i);
    }
    return inert;
  }

  Outputs play(const BitRows& kept) override {
    Rows moods(kept.rows(), 1);
    for (Index row = 0; row < kept.rows(); ++row) {
      double sum = 0;
      double sign = 1;
      kept.for_each_one(row, [&](Index i) {
        if (words_[i] == "good") sum += good_;
        if (words_[i] == "film") sum += 1;
        if (words_[i] == "not") sign = -sign;
      });
      moods(row, 0) = sign * sum;
    }
    played += kept.rows();
    return {moods};
  }

  Index played = 0;

 private:
  std::vector<std::string> words_;
  double good_;
};

std::shared_ptr<Sentence> not_a_good_film(double good = 2) {
  return std::make_shared<Sentence>(std::vector<std::string>{"not", "a", "good", "film"}, good);
}

/// It does not say how long it is, and notes what it was asked to load.
class Counting final : public ExampleStream {
 public:
  explicit Counting(Index count) : count_(count) {}

  std::optional<std::string> next() override {
    return ++position_ < count_ ? std::optional("row-" + std::to_string(position_)) : std::nullopt;
  }

  Example load() override {
    loaded.push_back(position_);
    return {.input = input_of({4}, Random(3, position_).normals(4)),
            .maps = {Array::of(Vector::Unit(4, position_ % 4))}};
  }

  std::vector<Index> loaded;

 private:
  Index count_;
  Index position_ = -1;
};

}  // namespace

TEST_CASE("a default report runs on a game that has no tensor") {
  const Report found = report(not_a_good_film(), {.scores = {"deletion_auc"}});
  const InputResult result = found.input(0);
  CHECK(result.method("occlusion").values == vector_of({-6, 0, -2, -1}));
  CHECK(result.subject.value().feature_names[2] == "good");
  CHECK(result.subject.value().inert_features == 1);
  CHECK(result.forward_passes == 8 + 1);  // the masks on three words, and the whole sentence twice
  CHECK(result.pair("deletion_infidelity", "insertion_infidelity").verdict == Verdict::kConflict);
  CHECK(summary_text(found).find("no tensor of entries: sensitivity") != std::string::npos);
  CHECK(page(found).find("\"good\"") != std::string::npos);
}

TEST_CASE("a game gives Shapley values, keeps its masks, and is refused what it cannot do") {
  const auto game = not_a_good_film();
  Probe probe(game, {.batch = 3});
  // "good" and "film" gain as often as they lose, and "not" takes the rest.
  CHECK((explain(probe, "kernel_shap").values - vector_of({-3, 0, 0, 0})).norm() < 1e-12);
  const Index played = game->played;
  const BitRows pool = probe.masks_run();
  CHECK(pool.rows() == 8);
  CHECK(probe.values(pool, probe.features()) == Vector(game->play(pool).values));
  CHECK(game->played == played + 8);  // those that this test played itself
  CHECK(explain(probe, "occlusion:grid=1x2").values == vector_of({-3, -3, -1.5, -1.5}));
  CHECK_REFUSED(explain(probe, "rise"), "kept in part");
  CHECK_REFUSED(explain(probe, "saliency"), "These methods work: occlusion, lime");
  CHECK_REFUSED(measure(probe, "sensitivity"), "tensor");
  CHECK_REFUSED(baseline_of(probe), "no tensor");
}

TEST_CASE("a folder knows a game by its identity and its outputs") {
  const Scratch scratch;
  const ReportOptions options{.folder = scratch.path / "run"};
  const std::string first = report(not_a_good_film(), options).json();
  const auto same = not_a_good_film();
  CHECK(report(same, options).json() == first);
  CHECK(same->played == 9);  // the checks alone
  CHECK_REFUSED(report(not_a_good_film(2.01), options), "another model");
}

TEST_CASE("a stream gives what a list gives, and resumes") {
  const Scratch scratch;
  const auto model = interacting_model(4);
  ReportOptions options{.analysis = {.attributions = {{"mine"}}}, .methods = {{"occlusion"}}, .samples = 50};
  options.folder = scratch.path / "run";
  Counting three(3);
  const Report streamed = report(*model, three, options);
  CHECK(three.loaded == std::vector<Index>{0, 1, 2});

  Counting four(4);
  options.on_progress = [](const Progress& progress) { CHECK(progress.input == "row-3"); };
  CHECK(report(*model, four, options).size() == 4);
  CHECK(merge({options.folder}).size() == 4);

  options = {.analysis = {.attributions = {{"mine", Array::of(Vector::Unit(4, 2))}}},
             .methods = {{"occlusion"}},
             .samples = 50};
  const InputResult alone = report(*model, input_of({4}, Random(3, 2).normals(4)), options).input(0);
  CHECK(streamed.input("row-2").method("mine").scores[0].value == alone.method("mine").scores[0].value);
  CHECK(streamed.input("row-2").pairs[0].index == alone.pairs[0].index);
}

}  // namespace incompat::test
