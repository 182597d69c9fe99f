// Many inputs: each pair's distribution, the methods' ranking, and a way into single inputs.

function metricsHeadline({ summary, table: inputs }) {
  const usual = summary.pairs.filter((pair) => 2 * (pair.verdicts.conflict ?? 0) > inputs.length).length;
  return summary.pairs.length === 0 ? `Scores on ${counted(inputs.length, "input")}` :
    `${usual} of ${counted(summary.pairs.length, "pair")} of metrics conflict on most of ${counted(inputs.length, "input")}`;
}

function dataSetFindings({ summary, table: inputs }) {
  const sentence = (pair) => `They conflict on ${pair.verdicts.conflict ?? 0} of ${inputs.length} inputs` +
    (pair.verdicts["too few draws"] ? `, and ${pair.verdicts["too few draws"]} have too few draws to tell. ` : ". ") +
    (pair.n > 1 ? `Mean relative index ${fixed(pair.mean)} (95%: ${interval(pair, fixed)}), pattern index ${fixed(pair.pattern_index.mean)}` +
      `${pair.level_share.n > 0 ? `, level share ${share(pair.level_share.mean)}` : ""}.` : "");
  return html("ul", { class: "findings" }, [...summary.pairs].sort((one, other) => other.mean - one.mean).map((pair) =>
    html("li", {}, html("b", {}, `${pairName(pair)}. `), sentence(pair))));
}

function dataSetOpening(data, standing, link) {
  const warnings = data.summary.warnings.map(({ text, inputs, first_input: first }) =>
    warning(`On ${first}${inputs > 1 ? ` and ${inputs - 1} more` : ""}: ${text}`));
  if (standing.ranges.length === 0) return [html("h1", {}, metricsHeadline(data)), warnings];
  // Sentences differ in their number of features, which a setting names first.
  const [setting, ...others] = new Set(data.details.map((entry) => entry.setting));
  const shared = others.length === 0 ? setting : setting.replace(/^[^,]*,/, "Features that differ by input,");
  const opening = [html("h1", {}, faultHeadline(standing, data.settings.negligible)),
    note(`Means over ${counted(data.table.length, "input")}, with 95% intervals. ${shared}.`),
    html("div", { class: "inputs" }, data.details.slice(0, 8).filter((entry) => entry.view.image).map(inputPicture))];
  return firstScreen(standing, opening, warnings, (position) =>
    note("Least joint share: ", standing.pairs[position].most_conflict.map((name, i) => [i > 0 && ", ", link(name)])));
}

function distributionSection(data, position, link) {
  const pair = data.summary.pairs[position];
  const inputs = data.table.filter((input) => input.relative[position] !== null)
    .sort((one, other) => other.relative[position] - one.relative[position]);
  if (inputs.length === 0) return warning(`${pairName(pair)} has too few draws on every input.`);
  const named = (names) => names.map((name, i) => [i > 0 && ", ", link(name)]);
  return [
    html("h3", {}, `${pairName(pair)}, over all inputs`),
    html("div", { class: "figures" },
      figure("Distribution over inputs", histogram(inputs.map((input) => input.relative[position]), pair),
        note("Most conflict: ", named(pair.most_conflict)), note("Least conflict: ", named(pair.least_conflict))),
      table(`${pairName(pair)} by class`, ["class", "inputs", "mean", "low", "high"],
        pair.by_class.map((group) => [group.label ?? String(group.target), whole(group.n), group.mean, group.low, group.high]))),
    folded("Every input", table(`${pairName(pair)} by input`, ["input", "class", "relative index"], inputs.map((input) =>
      [{ value: input.name, node: link(input.name) }, input.label ?? String(input.target), input.relative[position]])))];
}

function leagueSection(places) {
  if (places.length === 0) return null;
  const metrics = [...new Set(places.map((place) => place.metric))];
  return [
    note("A quadratic score is at the method's best multiple, as a share of an all-zero map's. Intervals behind the leader " +
      "are paired by input; † is no better than a control."),
    html("div", { class: "figures" }, metrics.map((metric) => {
      const rows = places.filter((place) => place.metric === metric);
      return html("div", { style: "min-width:0" }, html("h3", {}, `${metric} ${rows[0].higher_is_better ? "↑" : "↓"}`),
        table(`ranking on ${metric}`, ["method", "mean", "wins", "behind: low", "high"], rows.map((place) => [
          { value: place.name, text: `${place.name}${place.no_better_than_control ? " †" : ""}` },
          { value: place.mean, best: place.behind_leader.low <= 0, title: interval(place) }, whole(place.wins),
          place.behind_leader.low, place.behind_leader.high])));
    }))];
}

function dataSetSections(data) {
  const { pairs, methods } = data.summary;
  const [distribution, single] = [html("section"), html("section", { class: "single" })];
  const choice = html("select", { onchange: () => open(choice.selectedIndex) }, data.details.map((entry) => html("option", {}, entry.name)));
  const open = (position) => {
    choice.selectedIndex = position;
    fill(single, inputSections(data.details[position], "h3", data.settings.negligible));
  };
  const link = (name) => {
    const position = data.details.findIndex((entry) => entry.name === name);
    const onclick = () => {
      open(position);
      choice.focus();
    };
    return position < 0 ? name : html("button", { class: "plain", type: "button", onclick }, name);
  };
  const describe = (pair) => ({ value: pair.mean, details: [interval(pair, fixed), `pattern ${fixed(pair.pattern_index.mean)}`] });
  open(0);
  const standing = standingOfDataSet(data.summary, data.details[0]?.methods.map((method) => method.name) ?? []);
  const section = (title, content) => content && (standing.ranges.length > 0 ? folded(title, content) : [html("h2", {}, title), content]);
  return [
    dataSetOpening(data, standing, link),
    paperSection(data),
    leastSetSection(data.summary),
    pairs.length > 0 && [html("h2", {}, METRICS_HEADING), metricsNote(), dataSetFindings(data)],
    section("Pairs over all inputs", pairs.length > 0 && [
      note("The mean relative index, with its 95% interval. Choose a pair to see it below."),
      matrix(pairs, describe, 0, (position) => fill(distribution, distributionSection(data, position, link))),
      folded("As a table", table("pairs over all inputs", ["first", "second", "inputs", "mean", "low", "high", "median", "pattern index"],
        pairs.map((pair) => [pair.first, pair.second, whole(pair.n), pair.mean, pair.low, pair.high, pair.median, pair.pattern_index.mean]))),
      distribution]),
    section("Methods over all inputs", leagueSection(methods)),
    html("h2", {}, "One input"),
    html("label", {}, "Input ", choice),
    data.details.length < data.table.length &&
      note(`The page pictures ${data.details.length} inputs, each pair's extremes among them. report.json has them all.`),
    single];
}
