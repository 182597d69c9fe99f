// Everything about one input.

/** A sampled pair's ratio is undefined where it has no estimate. */
const ratioOf = (pair, estimate, plain) => (pair.underdetermined ? null : pair.estimate ? estimate?.value ?? null : plain);
const relativeOf = (pair) => ratioOf(pair, pair.relative_estimate, pair.relative_index);
const patternOf = (pair) => ratioOf(pair, pair.pattern_estimate, pair.pattern_index);
const VERDICTS = ["conflict", "too few draws", "negligible conflict", "none detected"];

/** The positions of the pairs, the gravest first. */
function byGravity(pairs) {
  const size = (pair) => Math.max(relativeOf(pair), patternOf(pair));
  return [...pairs.keys()].sort((i, j) =>
    VERDICTS.indexOf(pairs[i].verdict) - VERDICTS.indexOf(pairs[j].verdict) || size(pairs[j]) - size(pairs[i]));
}

function headline({ pairs, set }) {
  const count = (verdict) => pairs.filter((pair) => pair.verdict === verdict).length;
  if (pairs.length === 0) return "Scores of the attributions";
  if (count("conflict") === 0 && set?.verdict === "conflict") return "No pair of metrics conflicts, but a larger set does";
  if (count("conflict") === 0) return count("too few draws") ? "Too few draws to tell whether the metrics conflict" : "No conflict that matters";
  if (pairs.length === 1) return "No attribution can satisfy both metrics";
  return `${count("conflict")} of ${pairs.length} pairs of metrics conflict`;
}

function subject(entry) {
  if (entry.target === null) return `${counted(entry.metrics.length, "form")} on ${entry.setting}.`;
  const target = `${{ detection: "detection", value: "output" }[entry.output] ?? "class"} ${entry.target}${entry.label ? ` (${entry.label})` : ""}`;
  return `${entry.name}: ${target}${entry.probability === null ? "" : `, probability ${entry.probability.toFixed(2)}`}. ` +
    `${entry.setting}; ${entry.inert_features ? `${entry.inert_features} equal the baseline; ` : ""}` +
    `${entry.forward_passes.toLocaleString("en")} forward passes.`;
}

function inputPicture({ view, name }) {
  if (view.image) return html("img", { src: `data:image/png;base64,${view.image.png}`, alt: `The input, ${name}` });
  if (view.kind === "text") return html("blockquote", { class: "given", "aria-label": `The input, ${name}` }, shortened(view.names.join(" "), 240));
  if (view.shown) {
    return html("dl", { class: "given", "aria-label": `The input, ${name}` }, view.shown.slice(0, 8).map((value, i) =>
      [html("dt", {}, shortened(view.names[i], 16)), html("dd", {}, shortened(value, 16))]), view.shown.length > 8 && html("dt", {}, "…"));
  }
  return view.input && filled(featurePicture(view, view.input, THUMBNAIL), { "aria-label": `The input, ${name}` }, []);
}

/** A sentence is shown in the colours of the method that is nearest to the best on the first pair of scores. */
function colouredSentence(entry) {
  const gaps = entry.tradeoffs?.find((pair) => pair.methods.length > 0)?.methods ?? [];
  const gapOf = (method) => (method.control ? 2e9 : gaps.find((gap) => gap.name === method.name)?.own ?? 1e9);
  const [leader] = [...entry.methods].sort((one, other) => gapOf(one) - gapOf(other));
  return leader && html("div", { class: "sentence" }, sentence(entry.view, entry.view.methods[entry.methods.indexOf(leader)], {}),
    note(`Coloured by ${leader.name}.`));
}

function opening(entry, heading, title) {
  const coloured = entry.view.kind === "text" && entry.view.names.length <= 60 && colouredSentence(entry);
  return html("div", { class: "opening" }, html("div", {}, html(heading, {}, title), note(subject(entry)), coloured), !coloured && inputPicture(entry));
}

function metricFindings({ pairs, set }) {
  const level = (pair) => pair.verdict === "conflict" && Number.isFinite(pair.level_share) &&
    ` Level share ${share(pair.level_share)}.`;
  return html("ul", { class: "findings" }, byGravity(pairs).map((i) =>
    html("li", {}, verdictTag(pairs[i].verdict), html("b", {}, `${pairName(pairs[i])}. `), pairs[i].finding, jointShareOf(pairs[i]), level(pairs[i]))),
  set && html("li", {}, verdictTag(set.verdict), html("b", {}, "All together. "), set.finding));
}

const METRICS_HEADING = "The paper's index, on the quadratic metrics";
const metricsNote = () => note("These numbers hold for the metrics as they are defined, and say nothing about other scores. The level " +
  "share is the part of an index that is only about the attribution's total, and not about where it goes. The joint share is the most " +
  "of the metrics' gains that one attribution keeps.");

function pairsTable(name, pairs) {
  return table(name, ["first", "second", "verdict", "index", "relative index", "low", "high", "pattern index", "low", "high", "level share",
    "joint share", "low", "high"],
    pairs.map((pair) => [pair.first, pair.second, pair.verdict, pair.estimate?.value ?? pair.index,
      relativeOf(pair), pair.relative_estimate?.low ?? null, pair.relative_estimate?.high ?? null,
      patternOf(pair), pair.pattern_estimate?.low ?? null, pair.pattern_estimate?.high ?? null, pair.level_share ?? null,
      pair.joint_share ?? null, pair.joint_estimate?.low ?? null, pair.joint_estimate?.high ?? null]));
}

function pairsSection(entry) {
  if (entry.pairs.length === 0) return null;
  const chosen = html("section", { class: "pair" });
  const describe = (pair) => ({ value: relativeOf(pair), details: [`pattern ${fixed(patternOf(pair))}`, pair.verdict] });
  return [
    note("The relative index is the share of the gain on offer that every attribution loses: 0 when one is best for both. " +
      "The pattern index ignores the attribution's level. Choose a pair to see it below."),
    matrix(entry.pairs, describe, byGravity(entry.pairs)[0], (position) => fill(chosen, pairSection(entry, position))),
    folded("As a table, with 95% intervals", pairsTable("pairs", entry.pairs)),
    chosen];
}

function rankingTable(entry) {
  const cell = (method, ranking) => {
    const place = ranking.places.find(({ name }) => name === method.name);
    if (!place) return { value: null, title: method.undefined[ranking.metric] };
    if (place.verdict) return { value: place.score, text: place.verdict, title: "its best multiple cannot be told from 0" };
    return { value: place.score, text: `${number(place.score)}${place.no_better_than_control ? " †" : ""}`,
      best: place.behind_leader.low <= 0, title: `behind the leader by ${interval(place.behind_leader)}` };
  };
  const heads = entry.rankings.map((ranking) => `${ranking.metric} ${ranking.higher_is_better ? "↑" : "↓"}`);
  return table("methods", ["method", ...heads], entry.methods.map((method) =>
    [{ value: method.name, after: method.control && "control" }, ...entry.rankings.map((ranking) => cell(method, ranking))]));
}

function givenScoresTable(entry) {
  const rows = entry.methods.flatMap((method) => entry.metrics.map(({ name }) => {
    const place = entry.rankings.find((ranking) => ranking.metric === name)?.places.find((one) => one.name === method.name);
    return [name, method.name, method.scores[name], method.multiples[name], method.best_scores[name],
      place?.behind_leader.low ?? null, place?.behind_leader.high ?? null];
  }));
  return table("scores", ["metric", "method", "as given", "best multiple", "score there", "behind the leader: low", "high"],
    rows.sort((one, other) => one[0].localeCompare(other[0])));
}

function leadOf(winner) {
  if (winner.noise_left_out) return " leads. The error leaves out the methods' own noise, so there is no clear winner.";
  return winner.clear ? " is best." : " is best, but within the error of the next.";
}

function methodsSection(entry) {
  const { methods, view, winner } = entry;
  if (methods.length === 0) return null;
  const random = methods.filter((method) => method.random && !method.control).map((method) => method.name);
  const lacking = new Set(methods.flatMap((method) => Object.entries(method.undefined).map((pair) => JSON.stringify(pair))));
  const reasons = [...lacking].map((text) => JSON.parse(text)).map(([score, reason]) =>
    note(`${score} is undefined for ${methods.filter((method) => method.undefined[score] === reason).map(({ name }) => name).join(", ")}: ${reason}.`));
  return [
    winner && html("p", {}, "With your weights, ", html("b", {}, winner.name), leadOf(winner)),
    note("On a quadratic metric each method is at its best multiple. Bold is the leader, and whatever the draws cannot tell " +
      "from it; † is no better than a control. Methods are never ranked on sensitivity, which favours its own reference."),
    rankingTable(entry), reasons,
    random.length > 0 && note(`These intervals cover the scores' draws, and leave out the methods' own noise. ${random.join(", ")} ` +
      `${random.length === 1 ? "makes" : "make"} random draws, so a small lead may not repeat with another seed.`),
    entry.rankings.filter((ranking) => ranking.as_given).map((ranking) =>
      note(`On ${ranking.metric} the methods are ranked as given, since every best multiple would meet it.`)),
    entry.scores.filter((score) => score.ceiling !== null).map((score) =>
      note(`No attribution exceeds ${number(score.ceiling)} on these draws of ${score.name}.`)),
    entry.metrics.length > 0 && folded("Scores as given, multiples and paired intervals", givenScoresTable(entry)),
    methodMaps(entry),
    html("div", { class: "figures" }, entry.scores.filter(({ name }) => methods.some((method) => Object.hasOwn(method.curves, name)))
      .map((score) => figure(score.name, curvesChart(methods, score))))];
}

/** Side by side, each on its own colour scale or all on one. */
function methodMaps({ methods, view }) {
  const maps = html("div", { class: "figures small" });
  const shared = { reach: largest(view.methods.map((picture) => picture.scale)),
    signed: view.methods.some((picture) => smallest(unpacked(picture).values) < -1e-9 * picture.scale) };
  const draw = (scale) => fill(maps, methods.map((method, i) =>
    figure(method.name, featurePicture(view, view.methods[i], { ...THUMBNAIL, scale, interactions: method.interactions ?? [] }),
      method.settings?.layer && note(`At the layer ${method.settings.layer}.`),
      view.image && !view.slices && method.interactions && note("Lines join the strongest interactions."))));
  draw();
  const choice = html("input", { type: "checkbox", onchange: () => draw(choice.checked ? shared : undefined) });
  return [methods.length > 1 && html("label", { class: "one-scale" }, choice, " One scale for all the maps"), maps];
}

function takeawaysSection(entry) {
  const { takeaways, view } = entry;
  if (takeaways.length === 0) return null;
  const names = entry.metrics.map((metric) => metric.name);
  const shares = (takeaway) => Object.entries(takeaway.shares).filter(([, share]) => share > 0)
    .map(([name, share]) => `${percent(share)} ${name}`).join(", ");
  return [
    note("These are fitted to the metrics, so they are listed apart, and scored on draws that they were not fitted to."),
    table("attributions to take away", ["attribution", ...names],
      takeaways.map((takeaway) => [takeaway.name, ...names.map((name) => takeaway.scores[name])])),
    note(`Each is a .npy file in ${takeaways[0].file.replace(/[^/]*$/, "")}, beside this page.`),
    html("div", { class: "figures small" }, takeaways.map((takeaway, i) =>
      figure(takeaway.name, featurePicture(view, view.takeaways[i], THUMBNAIL), takeaway.shares && note(shares(takeaway)))))];
}

function metricsSection(entry) {
  if (entry.metrics.length === 0) return null;
  return [
    table("metrics", ["metric", "score of zero", "minimum", "low", "high", "rank", "draws", "matrix"],
      entry.metrics.map((metric) => [metric.name, metric.score_of_zero, metric.minimum_estimate?.value ?? metric.minimum,
        metric.minimum_estimate?.low ?? null, metric.minimum_estimate?.high ?? null, whole(metric.rank), whole(metric.draws), metric.matrix])),
    entry.set ? partsOfSet(entry) : entry.pairs.length > 1 && note(`The index of all the metrics together is ${number(entry.set_index)}, uncorrected.`)];
}

function partsOfSet({ set, metrics }) {
  const index = set.estimate ? `${number(set.estimate.value)} (95%: ${interval(set.estimate)})` : number(set.index);
  return !set.underdetermined && [
    note(`The index of all the metrics together is ${index}. A metric's part of it is its regret at their joint optimum.`),
    table("parts of the set's index", ["metric", "part"], metrics.map(({ name }) => [name, set.corrected_parts[name]]))];
}

function inputSections(entry, heading, negligible) {
  const { view, pairs } = entry;
  const standing = standingOfInput(entry);
  const leadsWithScores = standing.ranges.length > 0;
  const section = (title, content) => content && (leadsWithScores ? folded(title, content) : [html("h2", {}, title), content]);
  const isWarning = (text) => text.startsWith("Warning: ");
  const [warnings, notes] = [entry.notices.filter(isWarning).map(warning), entry.notices.filter((text) => !isWarning(text))];
  const remarks = notes.length > 0 && html("div", { class: "remarks" }, notes.map((text) => note(text)));
  const metrics = pairs.length > 0 && [html("h2", {}, METRICS_HEADING), metricsNote(), metricFindings(entry)];
  return [
    leadsWithScores ? [
      firstScreen(standing, opening(entry, heading, faultHeadline(standing, negligible)), warnings, (position) => tradeoffPictures(entry, position)),
      remarks,
      folded("Floors and bests, with their intervals", ceilingsTable(standing.ranges)),
      section("Methods: scores, maps and curves", methodsSection(entry))] : [opening(entry, heading, headline(entry)), warnings, remarks],
    metrics,
    leadsWithScores ? section("Each pair's map, modes and frontier", pairsSection(entry)) : [pairsSection(entry), section("Methods", methodsSection(entry))],
    section("Attributions to take away", takeawaysSection(entry)),
    section("Metrics", metricsSection(entry)),
    view.shown && folded("The input", table("the input", ["column", "value"], view.shown.map((value, i) => [view.names[i], value]))),
    view.input && folded("The input", html("div", { class: "figures" }, figure(entry.name, featurePicture(view, view.input))))];
}
