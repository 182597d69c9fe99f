// The pairs of metrics at each value of a swept setting.

/** Values are spaced evenly and named, since they may be words. `read` gives a pair's number with its interval. */
function sweepChart(steps, position, title, read) {
  const found = steps.map((step) => (step.pairs[position].underdetermined ? null : read(step.pairs[position])));
  const points = [...found.entries()].filter(([, one]) => Number.isFinite(one?.value));
  if (points.length === 0) return null;
  const ends = points.flatMap(([, { value, low, high }]) => [low ?? value, high ?? value]);
  const plot = new Plot([-0.25, steps.length - 0.75], [smallest(ends), largest(ends)], steps[0].setting, title,
    { marks: steps.map((step) => step.value) });
  plot.line(points.map(([i, { value }]) => [i, value]), css(BLUE));
  for (const [i, { value, low, high }] of points) {
    if (Number.isFinite(low)) plot.line([[i, low], [i, high]], css(BLUE, 0.45), 6);
    plot.add(marker(0, plot.x(i), plot.y(value)));
  }
  return figure(`The ${title}, by ${steps[0].setting}`, plot.node);
}

/** Folders of format 1 have no joint share and no changes. */
function sweepTable(steps, { position, sweep }) {
  const withInterval = (estimate, plain = null) =>
    ({ value: estimate?.value ?? plain, after: estimate?.low < estimate?.high && interval(estimate) });
  return table("sweep", [steps[0].setting, "verdict", "index", "its change", "joint share", "its change", "pattern index", "leading bands"],
    steps.map((step, i) => {
      const pair = step.pairs[position];
      return [step.value, { value: pair.verdict, title: pair.finding },
        pair.underdetermined ? null : withInterval(pair.estimate, pair.index), withInterval(pair.change?.index),
        withInterval(pair.joint_estimate, pair.joint_share), withInterval(pair.change?.joint_share), sweep[i].pattern_index, sweep[i].bands];
    }));
}

function sweepSection({ sweep }, statement) {
  if (!sweep?.length) return null;
  const { position } = statement;
  return [
    html("h3", {}, "At other settings"),
    note("Bars and small figures are 95% intervals. A change is from the row above; its interval is paired, so it can exclude 0 " +
      "where two bars overlap."),
    html("div", { class: "figures" },
      sweepChart(sweep, position, "index", (pair) => pair.estimate ?? { value: pair.index }),
      sweepChart(sweep, position, "joint share", (pair) => pair.joint_estimate ?? { value: pair.joint_share })),
    sweepTable(sweep, statement)];
}
