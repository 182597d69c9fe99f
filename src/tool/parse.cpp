#include <CLI/CLI.hpp>

#include "support/require.hpp"
#include "support/text.hpp"
#include "tool/arguments.hpp"

namespace incompat::tool {
namespace {

constexpr const char* kRegionsHelp = "where attributions belong: masks, a folder of them by name, or a table of boxes";
constexpr const char* kWorkersHelp = "inputs that are studied at once [up to 8, while the model is idle]";
constexpr const char* kEncodingHelp = "of every text file that is read, such as cp1252 or utf-16 [utf-8]";

std::string traits_of(const auto& /*entry*/) { return ""; }

std::string traits_of(const ScoreKind& score) {
  return fmt::format("{:<24}{}; {} is better{}{}\n", "", to_string(score.family),
                     score.higher_is_better ? "higher" : "lower", score.paper.empty() ? "" : "; ", score.paper);
}

std::string describe(const About& about, const std::string& traits) {
  std::string text = fmt::format("  {:<21} {}\n{}", about.name, about.summary, traits);
  for (const Option& option : about.options) {
    const std::string values =
        option.type == Option::Type::kWord ? fmt::format("{}", fmt::join(option.words, "|")) : option.fallback.text;
    text += fmt::format("      {:<33} {}\n", fmt::format(":{}={}", option.name, values), option.help);
  }
  return text;
}

template <class Entry>
std::string listing(const std::string& title, const std::vector<Entry>& entries) {
  std::string text = "\n" + title + ", with their options and defaults:\n";
  for (const Entry& entry : entries) text += describe(entry->about, traits_of(*entry));
  return text;
}

/// Prints a footer as it is. The usual formatter would reflow its columns.
class Formatter final : public CLI::Formatter {
 public:
  std::string make_footer(const CLI::App* /*app*/) const override { return ""; }
  std::string make_help(const CLI::App* app, std::string name, CLI::AppFormatMode mode) const override {
    return CLI::Formatter::make_help(app, std::move(name), mode) +
           (mode == CLI::AppFormatMode::Sub ? "" : app->get_footer());
  }
};

class Flags {
 public:
  Flags(CLI::App& app, const std::string& name, const std::string& summary)
      : command_(app.add_subcommand(name, summary)) {}

  Flags& group(std::string name) {
    group_ = std::move(name);
    return *this;
  }

  CLI::Option* option(const std::string& name, const std::string& type, auto& value, const std::string& help) {
    return command_->add_option(name, value, help)->type_name(type)->group(group_);
  }

  Flags& add(const std::string& name, const std::string& type, auto& value, const std::string& help) {
    option(name, type, value, help);
    return *this;
  }

  Flags& required(const std::string& name, const std::string& type, auto& value, const std::string& help) {
    option(name, type, value, help)->required();
    return *this;
  }

  /// Adds a flag that may be repeated, and takes one word each time.
  Flags& repeated(const std::string& name, const std::string& type, auto& value, const std::string& help) {
    option(name, type, value, help)->allow_extra_args(false);
    return *this;
  }

  /// Adds --names. A key may hold "=" only in an option, as in hsic:samples=99, so the name follows the first other
  /// one.
  Flags& names(std::map<std::string, std::string>& names) {
    const auto take = [&names](const std::vector<std::string>& texts) {
      for (const std::string& given : texts) {
        const std::string text = detail::as_utf8(given);
        std::size_t end = 0;
        for (bool in_option = false; end < text.size() && (text[end] != '=' || in_option); ++end) {
          if (text[end] == ':' || text[end] == '=') in_option = text[end] == ':';
        }
        if (end == text.size()) throw CLI::ValidationError("--names takes KEY=NAME, and not '" + text + "'");
        names[text.substr(0, end)] = text.substr(end + 1);
      }
    };
    command_
        ->add_option_function<std::vector<std::string>>(
            "--names", take, "what to print for methods and scores, as in gradcam=Grad-CAM deletion_auc=Deletion")
        ->type_name("KEY=NAME")
        ->group(group_);
    return *this;
  }

  Flags& flag(const std::string& name, bool& value, const std::string& help) {
    command_->add_flag(name, value, help)->group(group_);
    return *this;
  }

  void footer(const std::string& text) { command_->footer(text); }

 private:
  CLI::App* command_;
  std::string group_ = "Options";
};

void add_model_flags(Flags& flags, Arguments& given) {
  ProbeOptions& probe = given.report.probe;
  flags
      .add("--model", "FILE|NAME", given.model,
           "TorchScript or ONNX; with Python, also .pt2 or a timm or Hugging Face name. Load only what you trust")
      .add("--input", "PATH", given.paths,
           "images, .npy, .npz, CSV or TSV; folders; .txt lists of paths; .jsonl questions for a language model")
      .add("--game", "FILE.npz", given.games, "tables of every mask's value, in place of --model and --input");
  flags.group("What is explained")
      .add("--features", "KIND", probe.features,
           "grid:N, grid:RxC, pixels, entries, slic:N, time:N, channels, time_and_channels:N or a file of labels "
           "[grid:7 for an image]")
      .add("--target", "K", given.target, "the class's number or label, or the detector's row [the likeliest]")
      .add("--returns", "KIND", probe.returns,
           "what the outputs are: logits, probabilities, independent_logits, independent_probabilities or values")
      .add("--result", "NAME|N", given.runtime.result,
           "which of several results is explained [logits, or probabilities]")
      .add("--output", "KIND", probe.output,
           "logit, probability, log_odds, log_probability or detection [the model's own]")
      .add("--box", "X1,Y1,X2,Y2,CLASS", given.box, "the detection to explain, in place of --target")
      .add("--baseline", "KIND", probe.baseline,
           "zero, a number, mean, min, max, blur, blur:SIGMA, road or a file [zero]")
      .add("--background", "PATH", given.background, "inputs whose values removed features take in turn, as in SHAP")
      .add("--seed", "N", probe.seed, "of all draws [0]");
  flags.group("Reading inputs")
      .add("--layout", "KIND", given.layout,
           "an array's axes: chw, hwc, hw; ct, tc for a series; cdhw, dhwc, dhw; or plain")
      .add("--stack", "yes|no", given.stack, "whether an array's first axis lists inputs")
      .add("--resize", "N|HxW", given.resize, "an image's shorter side, or its size")
      .add("--crop", "N|HxW", given.crop, "then keep this much of its centre")
      .add("--interpolation", "KIND", given.interpolation, "nearest, bilinear, bicubic or lanczos")
      .add("--mean", "LIST", given.mean, "subtracted from each channel, on a scale of 0 to 1")
      .add("--std", "LIST", given.std, "which is then divided by this")
      .repeated("--label-column", "NAME", given.label_columns, "a table's column to leave out, by name or from 1")
      .add("--header", "yes|no", given.header, "whether a table's first row names its columns")
      .add("--decimal", "point|comma", given.decimal, "a table's decimal mark, where it is in doubt")
      .add("--encoding", "NAME", given.encoding, kEncodingHelp);
  flags.group("Language models")
      .add("--template", "TEXT", given.prompt_template, "the prompt, with {context} and {question} [the chat template]")
      .add("--removal", "delete|hide", given.removal,
           "a source leaves the prompt, or is hidden from attention [delete]");
  flags.group("Running the model")
      .add("--device", "KIND", given.runtime.device, "auto, cpu, cuda or cuda:K [auto]")
      .add("--precision", "KIND", given.runtime.precision, "fp32, bf16 (never for gradients), or tf32 on a GPU [fp32]")
      .add("--batch", "N", probe.batch, "the most inputs that the model sees at once")
      .add("--threads", "N", given.runtime.threads, "[one for each core]")
      .flag("--quiet", given.quiet, "show no progress");
  flags.group("Options");
}

void add_analysis_flags(Flags& flags, Arguments& given) {
  flags.repeated("--attribution", "NAME=FILE", given.attributions, "your own map; add :pool=sum, mean or abs [sum]")
      .repeated("--weights", "NAME=W,...", given.weights,
                "metrics' weights, for the joint optimum, the mixture and a winner")
      .add("--negligible", "X", given.report.analysis.negligible,
           "an index, or a loss of joint share, under this is negligible [0.02]")
      .flag("--save-modes", given.report.analysis.save_modes,
            "write each pair's mode vectors, and the paper's own, to arrays/")
      .flag("--json", given.json, "print report.json in place of the summary")
      .flag("--overwrite", given.report.overwrite, "replace the run that is in the folder");
}

void add_report(CLI::App& app, Arguments& given) {
  Flags flags(app, "report", "Find which scores conflict on a model's inputs, and where each method stands");
  add_model_flags(flags, given);
  flags
      .required("--out", "DIR", given.out,
                "for report.html, report.json, paper/ and the arrays; the same command resumes")
      .repeated("--metrics", "LIST|none", given.metrics,
                "[deletion_infidelity,insertion_infidelity,sensitivity,sparsity]")
      .repeated(
          "--methods", "LIST|none", given.methods,
          "[gradient_input,integrated_gradients,smoothgrad,gradcam,occlusion,hsic,kernel_shap and the three controls]")
      .repeated("--scores", "LIST|none", given.scores,
                "[without --metrics: deletion_auc,insertion_auc,deletion_correlation,insertion_correlation]")
      .add("--search", "N|exact", given.search,
           "passes in each input's search for the best orders; 0 is none [2048 or more]")
      .add("--causes", "N", given.report.causes,
           "further passes for causes and moves; by default up to 28% more, and 0 for none")
      .add("--merges", "N", given.report.merges, "the most pairs of features that a regrouping merges")
      .add("--other-baseline", "KIND", given.report.other_baseline,
           "score the joint bests and the leading methods under this baseline too; auto or none [auto]")
      .add("--samples", "N", given.report.samples,
           "draws for each mask or noise metric, and the two correlations [1024]")
      .add("--tolerance", "X", given.report.tolerance, "draw until each relative index's interval is this narrow")
      .add("--max-samples", "N", given.report.max_samples, "the budget for that, for each metric [16384]")
      .add("--sweep", "OPTION=LIST", given.report.sweep,
           "repeat the pairs at other values of a metric's option, or of grid")
      .flag("--complete", given.report.complete, "hold every attribution to a sum of f(input) - f(baseline)")
      .add("--mixture-sensitivity", "W", given.report.mixture_sensitivity,
           "the mixture also minimises W times its own sensitivity")
      .add("--targets", "FILE", given.targets, "one class for each input, or a table of their names and classes")
      .add("--regions", "PATH", given.regions, kRegionsHelp)
      .repeated("--score-values", "NAME=FILE", given.score_values,
                "a score from elsewhere: a table with a column for each method; add :lower if that is better")
      .names(given.names)
      .add("--workers", "N", given.report.workers, kWorkersHelp)
      .add("--shard", "I/N", given.shard, "take every N-th input, for `merge` to join")
      .flag("--loose-files", given.report.loose_files, "write a .npy file for each array, and no packed/<input>.npz")
      .flag("--save-forms", given.report.save_forms, "write forms/<input>/<metric>.npz, which `analyze` reads");
  add_analysis_flags(flags, given);
  flags.footer(listing("Metrics", given.report.registry.metrics()) +
               listing("Methods", given.report.registry.methods()) + listing("Scores", given.report.registry.scores()));
}

void add_single_commands(CLI::App& app, Arguments& given) {
  Flags explain(app, "explain", "Write one method's attribution, and a picture of it");
  add_model_flags(explain, given);
  explain.option("--method", "NAME", given.methods, "with its options, as in hsic:samples=1536")
      ->required()
      ->allow_extra_args(false);
  explain.required("--out", "FILE.npy", given.out, "one float64 for each feature")
      .add("--picture", "FILE.svg|none", given.picture, "[beside the array]")
      .flag("--raw", given.raw, "write the method's own map, before pooling");
  explain.footer(listing("Methods", given.report.registry.methods()));

  Flags evaluate(app, "evaluate", "Score attributions, with any metric or score");
  add_model_flags(evaluate, given);
  evaluate
      .repeated("--attribution", "[NAME=]FILE", given.attributions,
                "a value for each feature, pixel or entry; add :pool=sum, mean or abs [sum]")
      .repeated("--methods,--method", "LIST", given.methods, "our methods, to score as well")
      .repeated("--metrics,--scores", "LIST", given.metrics, "[deletion_auc,insertion_auc,mu_fidelity]")
      .add("--samples", "N", given.report.samples, "draws for each mask or noise metric [1024]")
      .add("--regions", "PATH", given.regions, kRegionsHelp)
      .add("--workers", "N", given.report.workers, kWorkersHelp)
      .add("--out", "DIR", given.out, "also write a page with the curves")
      .flag("--json", given.json, "print JSON, with the curves")
      .flag("--overwrite", given.report.overwrite, "replace the run that is in the folder");
  evaluate.footer(listing("Scores", given.report.registry.scores()) +
                  listing("Metrics", given.report.registry.metrics()));
}

void add_other_commands(CLI::App& app, Arguments& given) {
  Flags analyze(app, "analyze", "Find the conflicts among quadratic forms in files");
  analyze.required("forms", "FORM", given.paths, ".npz or .json, with A, b, c or with rows G, y and weights w")
      .add("--out", "DIR", given.out, "for report.html and report.json")
      .add("--total", "X", given.report.analysis.total, "hold every attribution to this sum")
      .add("--encoding", "NAME", given.encoding, kEncodingHelp);
  add_analysis_flags(analyze, given);

  Flags(app, "combine", "Write a sum, a multiple or a restriction of forms, which keeps their draws")
      .required("forms", "FORM", given.paths, "as `analyze` reads them")
      .required("--out", "FILE.npz", given.out, "the file to write")
      .add("--times", "LIST", given.multiples, "one multiple for each form [all 1]")
      .add("--basis", "FILE", given.basis, "then write the form of theta, for attributions offset + basis theta")
      .add("--offset", "FILE", given.offset, "one value for each feature [all 0]")
      .add("--encoding", "NAME", given.encoding, kEncodingHelp);

  Flags(app, "merge", "Join the folders of shards, or of runs with the same settings, into one report")
      .required("folders", "DIR", given.paths, "that `report` wrote")
      .required("--out", "DIR", given.out, "for the whole report")
      .names(given.names)
      .flag("--partial", given.partial, "go on without missing shards and inputs, and exit 3")
      .flag("--json", given.json, "print report.json in place of the summary")
      .flag("--overwrite", given.report.overwrite, "replace the run that is in the folder");

  Flags(app, "compare", "Find what changes between two runs on the same inputs, such as two models or baselines")
      .required("runs", "DIR", given.paths, "the first and the second, as `report` wrote them")
      .add("--out", "DIR", given.out, "for comparison.html and comparison.json")
      .flag("--json", given.json, "print comparison.json in place of the summary");

  Flags(app, "export", "Write a timm or Hugging Face image classifier, or DETR, as a TorchScript file")
      .required("model", "NAME", given.model, "a hub name, such as timm/resnet18.a1_in1k, or a folder")
      .required("out", "FILE.pt", given.out, "the file to write")
      .add("--size", "N|HxW", given.resize, "resize images to this [the model's own]");

  Flags(app, "hsic", "Measure how a table's outputs depend on each of its inputs")
      .required("table", "FILE", given.paths, "CSV, TSV or .npy, with one draw in each row")
      .repeated("--output-column", "NAME", given.output_columns, "by name or from 1; may be repeated [the last]")
      .repeated("--label-column", "NAME", given.label_columns, "a column to leave out, by name or from 1")
      .add("--header", "yes|no", given.header, "whether the first row names the columns")
      .add("--decimal", "point|comma", given.decimal, "the decimal mark, where it is in doubt")
      .add("--encoding", "NAME", given.encoding, kEncodingHelp)
      .add("--kernel", "KIND", given.kernel,
           "on inputs: dirac, sobolev, rbf, or auto, which fits one to each column [auto]")
      .add("--input-width", "X", given.input_width,
           "of the rbf kernel [1 if that fits all columns, and else each one's median distance]")
      .add("--output-width", "X", given.output_width, "[the median distance between outputs]")
      .flag("--centre,--center", given.centre, "make the kernel decomposable under the inputs' own law")
      .flag("--ranks", given.ranks, "replace each input by its rank, scaled to [0, 1]")
      .flag("--interactions", given.interactions, "also give every pair's interaction")
      .repeated("--subset", "LIST", given.subsets, "also give these columns' total and their own term")
      .flag("--json", given.json, "print JSON");
}

}  // namespace

std::optional<int> parse(const std::vector<std::string>& words, Arguments& arguments) {
  CLI::App app("Finds which evaluation metrics no feature attribution can satisfy together, by how much, and where.",
               "incompat");
  app.formatter(std::make_shared<Formatter>());
  app.get_formatter()->column_width(34);
  app.set_version_flag("--version", "incompat " + version());
  app.require_subcommand(0, 1);
  Flags(app, "demo", "Write a report on the bundled model and a handwritten digit")
      .add("--out", "DIR", arguments.out, "[incompat-demo]")
      .add("--digits", "N", arguments.digits, "how many of the 100 bundled digits to take [1]")
      .add("--threads", "N", arguments.runtime.threads, "[one for each core]")
      .add("--workers", "N", arguments.report.workers, kWorkersHelp)
      .flag("--json", arguments.json, "print report.json in place of the summary")
      .flag("--quiet", arguments.quiet, "show no progress");
  add_report(app, arguments);
  add_single_commands(app, arguments);
  add_other_commands(app, arguments);
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));  // CLI11 takes them from the back
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
    fmt::print(stderr, "incompat: {}. Run `incompat {}--help`.\n", detail::printable(error.what()), command);
    return 2;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return 2;
  }
  arguments.command = app.get_subcommands()[0]->get_name();
  std::string& typed = arguments.report.analysis.command = "incompat";
  for (const std::string& word : words) typed += " " + detail::shell_word(word);
  return std::nullopt;
}

}  // namespace incompat::tool
