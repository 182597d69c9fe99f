// Everything about one input.

const headlineOf = ({ headline, subject, setting }, heading) => [html(heading, {}, headline), note(`${subject}.`, setting && ` ${setting}.`)];
const standingsOf = ({ own_methods: own, best_standing: best }) => [...own, best].map((text) => text && html("p", { class: "own" }, text));
const controlMark = (place) => (place?.no_better_than_control ? " †" : "");
const methodNotes = (findings) => findings.method_notes.map((text) => note(text));

function inputPicture({ view, name }) {
  if (view.image) return html("img", { src: `data:image/png;base64,${view.image.png}`, alt: `The input, ${name}` });
  if (view.kind === "text") return html("blockquote", { class: "given", "aria-label": `The input, ${name}` }, shortened(view.names.join(" "), 240));
  if (view.shown) {
    return html("dl", { class: "given", "aria-label": `The input, ${name}` }, view.shown.slice(0, 8).map((value, i) =>
      [html("dt", {}, shortened(view.names[i], 16)), html("dd", {}, shortened(value, 16))]), view.shown.length > 8 && html("dt", {}, "…"));
  }
  return view.input && filled(featurePicture(view, view.input, THUMBNAIL), { "aria-label": `The input, ${name}` }, []);
}

/** Text is shown in the colours of the best method, or of the first where there is no best. */
const colouringMethod = ({ methods, findings }) =>
  methods.find(({ name }) => name === findings.best_method) ?? methods.find(({ control }) => !control) ?? methods[0];

function colouredSentence(entry) {
  const [{ methods, view }, shown] = [entry, colouringMethod(entry)];
  return shown && html("div", { class: "sentence" }, sentence(view, view.methods[methods.indexOf(shown)], {}), note(`Coloured by ${shown.name}.`));
}

function opening(entry, heading) {
  const coloured = entry.view.answer ? colouredContext(entry, colouringMethod(entry))
    : entry.view.kind === "text" && entry.view.names.length <= 60 && colouredSentence(entry);
  return [standingsOf(entry.findings),
    html("div", { class: "opening" }, html("div", {}, headlineOf(entry.findings, heading), coloured), !coloured && inputPicture(entry))];
}

const metricStatements = ({ pairs }) => pairs.length > 0 && [
  html("h2", {}, "The paper's index, on the quadratic metrics"),
  note("These numbers hold for the metrics as they are defined, and say nothing about other scores. ", LEGENDS.index),
  statementList(pairs)];

function pairsTable({ pairs, findings }) {
  const ends = (estimate) => [estimate?.low ?? null, estimate?.high ?? null];
  return table("pairs", ["first", "second", "verdict", "index", "relative index", "low", "high", "pattern index", "low", "high", "level share",
    "joint share", "low", "high"], pairs.map((pair, i) => {
    const statement = statementAt(findings.pairs, i);
    return [pair.first, pair.second, pair.verdict, pair.estimate?.value ?? pair.index, statement.relative_index, ...ends(pair.relative_estimate),
      statement.pattern_index, ...ends(pair.pattern_estimate), pair.level_share ?? null, pair.joint_share ?? null, ...ends(pair.joint_estimate)];
  }));
}

function pairsSection(entry) {
  if (entry.pairs.length === 0) return null;
  const chosen = html("section", { class: "pair" });
  return [
    note("The relative index is the share of the gain on offer that every attribution loses: 0 when one is best for both. " +
      "The pattern index ignores the attribution's level. Choose a pair to see it below."),
    matrix(entry.pairs, entry.findings, (pair) => pair.verdict, (statement) => fill(chosen, pairSection(entry, statement))),
    folded("As a table, with 95% intervals", pairsTable(entry)),
    chosen];
}

function rankingTable(entry) {
  const cell = (method, ranking, leaders) => {
    const place = ranking.places.find(({ name }) => name === method.name);
    if (!place) return { value: null, title: method.undefined[ranking.metric] };
    if (place.verdict) return { value: place.score, text: place.verdict, title: "its best multiple cannot be told from 0" };
    return { value: place.score, text: `${number(place.score)}${controlMark(place)}`,
      best: leaders.includes(method.name), title: `behind the leader by ${interval(place.behind_leader)}` };
  };
  const heads = entry.rankings.map((ranking) => `${ranking.metric} ${arrowFor(ranking)}`);
  return table("methods", ["method", ...heads], entry.methods.map((method) =>
    [{ value: method.name, after: method.control && "control" }, ...entry.rankings.map((ranking, i) => cell(method, ranking, entry.findings.leaders[i]))]));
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

function methodsSection(entry) {
  const { methods } = entry;
  if (methods.length === 0) return null;
  return [
    note("Bold is the leader, and whatever the draws cannot tell from it.", entry.metrics.length > 0 &&
      " On a quadratic metric each method is at its best multiple. Methods are never ranked on sensitivity, which favours its own reference."),
    rankingTable(entry), methodNotes(entry.findings),
    entry.metrics.length > 0 && folded("Scores as given, multiples and paired intervals", givenScoresTable(entry)),
    methodMaps(entry),
    html("div", { class: "figures" }, entry.scores.filter(({ name }) => methods.some((method) => Object.hasOwn(method.curves, name)))
      .map((score) => figure(score.name, curvesChart(methods, score))))];
}

/** The methods' maps side by side, each on its own colour scale or all on one. */
function methodMaps({ methods, view }) {
  const maps = html("div", { class: "figures small" });
  const shared = { reach: largest(view.methods.map((picture) => picture.scale)), signed: view.methods.some(isSigned) };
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
    entry.set && !entry.set.underdetermined && [
      note("A metric's part of the index of all the metrics together is its regret at their joint optimum."),
      table("parts of the set's index", ["metric", "part"], entry.metrics.map(({ name }) => [name, entry.set.corrected_parts[name]]))]];
}

function inputSections(entry, heading) {
  const { view, findings } = entry;
  const standing = standingOfInput(entry);
  const leadsWithScores = standing.ranges.length > 0;
  const section = (title, content) => content && (leadsWithScores ? folded(title, content) : [html("h2", {}, title), content]);
  const remarks = html("div", { class: "remarks" }, findings.notes.map((text) => note(text)));
  return [
    leadsWithScores ? [
      firstScreen(standing, findings, opening(entry, heading), (statement) => tradeoffPictures(entry, statement)),
      movesSection(entry),
      remarks,
      folded("Floors and bests, with their intervals", ceilingsTable(standing.ranges)),
      section("Methods: scores, maps and curves", methodsSection(entry))] : [opening(entry, heading), findings.warnings.map(warning), remarks],
    metricStatements(findings),
    leadsWithScores ? section("Each pair's map, modes and frontier", pairsSection(entry)) : [pairsSection(entry), section("Methods", methodsSection(entry))],
    section("Attributions to take away", takeawaysSection(entry)),
    section("Metrics", metricsSection(entry)),
    view.shown && folded("The input", table("the input", ["column", "value"], view.shown.map((value, i) => [view.names[i], value]))),
    view.input && folded("The input", html("div", { class: "figures" }, figure(entry.name, featurePicture(view, view.input))))];
}
