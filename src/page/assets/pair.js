// One pair of metrics on one input: where they conflict, in which modes, and the best trade-offs.

function conflictFigure(pair, view, pictures) {
  return figure("Where the metrics conflict", featurePicture(view, pictures.map),
    note(`Each feature's part of the index; the parts sum to it${pair.map_from_halves ? " on average" : ""}.`,
      view.active && " Hatched features equal the baseline."));
}

function spectrumFigure(pair, pictures) {
  const unexplained = pair.remainder > 1e-9 * pair.index;
  return figure("Spectrum", spectrumChart(pair, pictures.bands.map(({ band }) => band)),
    note("Each line is a mode. A shaded band holds modes that the draws cannot tell apart.",
      unexplained && ` Only the extreme modes were sought; ${percent(pair.remainder / pair.index)} of the index lies in the others.`,
      !pair.modes_converged && " The search for them did not converge, so some are missing."));
}

const spanOf = (band) => `${number(band.mu_low)}${number(band.mu_high) === number(band.mu_low) ? "" : ` to ${number(band.mu_high)}`}`;

function bandFigures(pair, view, pictures) {
  if (pictures.bands.length === 0) return null;
  return [
    html("h3", {}, "Bands"),
    note(`Each picture is the band's part of the optimum of ${pair.first} minus that of ${pair.second}.`),
    html("div", { class: "figures small" }, pictures.bands.map(({ band: position, picture }, rank) => {
      const band = pair.bands[position];
      const leader = band.dominant === "neither" ? "neither metric dominates" : `${pair[band.dominant]} dominates`;
      return figure(`Band ${bandLetter(rank)}: ${percent(band.corrected_share ?? band.share)} of the index`,
        featurePicture(view, picture, THUMBNAIL),
        note(`${counted(band.modes, "mode")}, μ ${spanOf(band)}; ${leader}.`,
          band.estimate && ` It adds ${number(band.estimate.value)} (95%: ${interval(band.estimate)}).`));
    }))];
}

function frontierFigures(pair, view, pictures) {
  const chart = figure("Frontier of best trade-offs", null,
    note("No attribution reaches the shaded side. Hollow marks are methods as given, on the border when off the scale; " +
      "filled ones are at their best multiple. The ring follows the slider."));
  const reading = note();
  const slider = html("input", { type: "range", min: 0, max: pair.frontier.length - 1, value: (pair.frontier.length - 1) / 2,
    "aria-label": `Weight of ${pair.first}`, oninput: () => move() });
  const best = figure("Best attribution at this weight", null,
    html("div", { class: "slider" }, slider, html("span", {}, `← ${pair.second}`), html("span", {}, `${pair.first} →`)), reading);
  best.classList.add("best-attribution");
  const move = () => {
    const point = pair.frontier[slider.value];
    const weight = `${number(100 * point.balance)}% on ${pair.first}`;
    chart.show(frontierChart(pair, slider.value));
    best.show(featurePicture(view, pictures.frontier[slider.value]));
    slider.setAttribute("aria-valuetext", weight);
    fill(reading, `${weight}, after scaling both alike. It scores ${number(point.first)} and ${number(point.second)}`,
      pair.estimate ? `; on new draws, expect ${number(point.corrected[0])} and ${number(point.corrected[1])}.` : ".");
  };
  move();
  return [chart, best];
}

function regretTable(pair) {
  if (pair.points.length === 0) return null;
  const rows = pair.points.map((point) => {
    if (lacksSignal(point)) return [point.name, point.given.corrected_regret.total, { value: point.multiple, text: "no signal" }, null, null, null, null];
    const { total, unavoidable, own } = (point.best ?? point.given).corrected_regret;
    return [point.name, point.given.corrected_regret.total, point.multiple, total, unavoidable, own,
      { value: total > 0 ? own / total : null, text: percent(total > 0 ? own / total : null) }];
  });
  return [
    html("h3", {}, "Whose fault is it?"),
    note("A method's regret is its distance above the two minima. The index is the part that no attribution avoids."),
    table(`regret on ${pairName(pair)}`,
      ["method", "regret as given", "best multiple", "regret there", "unavoidable", "its own", "own share"],
      rows.sort((one, other) => (one[3] ?? Number.MAX_VALUE) - (other[3] ?? Number.MAX_VALUE)))];
}

const jointShareOf = (pair) => Number.isFinite(pair.joint_share) &&
  ` Joint share ${fixed(pair.joint_share)}${pair.joint_estimate ? ` (95%: ${interval(pair.joint_estimate, fixed)})` : ""}.`;

function pairSection(entry, position) {
  const [pair, view] = [entry.pairs[position], entry.view];
  const pictures = view.pairs[position];
  const index = pair.estimate ? `${number(pair.estimate.value)} (95%: ${interval(pair.estimate)})` : number(pair.index);
  return [
    html("h3", {}, pairName(pair)),
    html("p", {}, verdictTag(pair.verdict), pair.finding, pair.underdetermined ? "" : ` Index ${index}.`, jointShareOf(pair)),
    note(`Holds for: ${pair.holds_for}. Solver: ${pair.solver.replace("_", " ")}.`),
    pair.pictures_are_noise && warning("These pictures are mostly sampling noise: the index's bias exceeds what is left " +
      "after removing it. Fine maps are pooled to a coarse grid. Draw more to sharpen them."),
    html("div", { class: "figures" }, conflictFigure(pair, view, pictures), spectrumFigure(pair, pictures),
      frontierFigures(pair, view, pictures)),
    bandFigures(pair, view, pictures),
    sweepSection(entry, position),
    regretTable(pair)];
}
