// Plots with axes: the spectrum, the frontier, curves and histograms.

function ticks([low, high], wanted) {
  const rough = (high - low) / wanted;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function padded([low, high]) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  const margin = high - low > 1e-9 * size ? 0.05 * (high - low) : size / 10 || 1;
  return [low - margin, high + margin];
}

/** Series differ in shape as well as in colour. */
function marker(series, x, y, hollow = false) {
  const shapes = ["M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0", "M-4.5-4.5h9v9h-9z", "M0-6L6 0 0 6-6 0z", "M0-6L6 5H-6z", "M0 6L6-5H-6z",
    "M-6 0L5 6V-6z", "M6 0L-5 6V-6z"];
  const colour = SERIES[series % SERIES.length];
  return svg("path", { d: shapes[series % shapes.length], transform: `translate(${x} ${y})`, fill: hollow ? "#fff" : colour,
    stroke: hollow ? colour : "#fff", "stroke-width": hollow ? 1.6 : 0.8 });
}

/** Axes with a legend of `names`. If `marks` is given, its words label the x axis at 0, 1, 2 and so on. */
class Plot {
  constructor(across, down, xTitle, yTitle, { names = [], small = false, marks = null } = {}) {
    const [width, height] = small ? [310, 200] : [520, 310];
    const perRow = small || names.some((name) => name.length > 20) ? 2 : 3;
    [this.across, this.down] = [padded(across), padded(down)];
    this.box = { x: yTitle ? 72 : 56, y: 8, width: width - (yTitle ? 92 : 76), height: height - 52 };
    const { x, y } = this.box;
    const [right, bottom] = [x + this.box.width, y + this.box.height];
    const rule = (x1, y1, x2, y2) => svg("line", { x1, y1, x2, y2, stroke: "#e6e9ee" });
    const every = Math.ceil((marks?.length ?? 1) / 8);
    const along = marks ? [...marks.entries()].filter(([i]) => i % every === 0).map(([i, text]) => [i, shortened(text, Math.max(7, 56 / marks.length))])
      : ticks(this.across, small ? 4 : 6).map((at) => [at, number(at, 4)]);
    this.node = drawing(width, height + 18 * Math.ceil(names.length / perRow),
      along.map(([at, text]) => [rule(this.x(at), y, this.x(at), bottom), label(this.x(at), bottom + 16, text, "middle")]),
      ticks(this.down, 6).map((at) => [rule(x, this.y(at), right, this.y(at)), label(x - 6, this.y(at) + 4, number(at, 4), "end")]),
      svg("rect", { ...this.box, fill: "none", stroke: "#999" }),
      label((x + right) / 2, bottom + 36, xTitle, "middle"),
      label(0, 0, yTitle, "middle", { transform: `translate(14 ${(y + bottom) / 2}) rotate(-90)` }),
      names.map((name, i) => {
        const [left, top] = [30 + ((i % perRow) * (width - 30)) / perRow, height + 8 + 18 * Math.floor(i / perRow)];
        return [marker(i, left, top), label(left + 10, top + 4, shortened(name, small ? 22 : 30))];
      }));
  }

  x(value) { return this.box.x + (this.box.width * (value - this.across[0])) / (this.across[1] - this.across[0]); }
  y(value) { return this.box.y + (this.box.height * (this.down[1] - value)) / (this.down[1] - this.down[0]); }
  add(...children) { this.node.append(...present(children)); }
  path(points) { return points.map(([x, y]) => `${this.x(x).toFixed(1)},${this.y(y).toFixed(1)}`).join(" "); }

  line(points, stroke, width = 2, more = {}) {
    this.add(svg("polyline", { points: this.path(points), fill: "none", stroke, "stroke-width": width, ...more }));
  }

  /** The nearest place inside the axes. */
  within([x, y]) {
    const clamp = (value, [low, high]) => Math.min(high, Math.max(low, value));
    return [clamp(x, this.across), clamp(y, this.down)];
  }
}

function spectrumChart(pair, bandsShown) {
  const top = Math.max(0, largest(pair.modes.map((mode) => mode.contribution)));
  const plot = new Plot([0, 1], [0, 1.12 * top], "μ: at 0 only the second metric cares, at 1 only the first", "part of the index");
  bandsShown.forEach((position, i) => {
    const band = pair.bands[position];
    const [left, right] = [plot.x(band.mu_low) - 3, plot.x(band.mu_high) + 3];
    plot.add(svg("rect", { x: left, y: plot.box.y, width: right - left, height: plot.box.height, fill: css(ORANGE, 0.13) }),
      label((left + right) / 2, plot.box.y + 14 + 13 * (i % 3), bandLetter(i), "middle", { "font-weight": 700 }));
  });
  const stems = pair.modes.map((mode) => `M${plot.x(mode.mu).toFixed(1)} ${plot.y(0) + 1}V${plot.y(mode.contribution) - 1}`);
  plot.add(svg("path", { d: stems.join(""), stroke: css(BLUE), "stroke-width": 1.6 }));
  return plot.node;
}

const bandLetter = (rank) => String.fromCharCode(65 + rank);

/** The axes hold the frontier and the best multiples. A point as given may lie far off, and then sits on the border. */
function frontierChart(pair, statement, step) {
  const lacksSignal = (point) => statement.without_signal.includes(point.name);
  const at = (point) => [point.first, point.second];
  const curve = pair.frontier.map(at);
  const framed = [...curve, ...pair.points.filter((point) => !lacksSignal(point)).map((point) => at(point.best ?? point.given))];
  const range = (axis) => [smallest(framed.map((point) => point[axis])), largest(framed.map((point) => point[axis]))];
  const plot = new Plot(range(0), range(1), shortened(pair.first, 60), shortened(pair.second, 36),
    { names: pair.points.map((point) => (lacksSignal(point) ? `${shortened(point.name, 11)}: no signal` : point.name)) });
  const [[left, right], [bottom, top]] = [plot.across, plot.down];
  const barred = [[left, bottom], [right, bottom], [right, curve[0][1]], ...curve, [curve.at(-1)[0], top], [left, top]];
  plot.add(svg("polygon", { points: plot.path(barred), fill: css(BLUE, 0.1) }));
  plot.line(curve, css(BLUE), 2.5);
  pair.points.forEach((point, i) => {
    const place = (where, words, hollow) => {
      const [x, y] = plot.within(at(where));
      plot.add(titled(marker(i, plot.x(x), plot.y(y), hollow), `${point.name}, ${words}: ${number(where.first)}, ${number(where.second)}`));
    };
    place(point.given, "as given", true);
    if (point.best && !lacksSignal(point)) place(point.best, `times ${number(point.multiple)}`, false);
  });
  plot.add(svg("circle", { cx: plot.x(curve[step][0]), cy: plot.y(curve[step][1]), r: 8, fill: "none", stroke: "#000", "stroke-width": 2 }));
  return plot.node;
}

function curvesChart(methods, { name: score, family }) {
  const outputs = methods.flatMap((method) => method.curves[score]?.output ?? []);
  const axes = family === "randomisation" ? ["share of the layers that are random", "rank correlation"] : ["share of the features moved", "output"];
  const plot = new Plot([0, 1], [smallest(outputs), largest(outputs)], ...axes,
    { names: methods.map((method) => method.name) });
  methods.forEach((method, i) => {
    if (!method.curves[score]) return;
    const points = method.curves[score].fraction.map((x, k) => [x, method.curves[score].output[k]]);
    plot.line(points, SERIES[i % SERIES.length], 1.8, { "stroke-dasharray": method.control ? "4 3" : null });
    const [x, y] = points[Math.floor((points.length * (i + 1)) / (2 * methods.length + 2))];
    plot.add(marker(i, plot.x(x), plot.y(y)));
  });
  return plot.node;
}

function histogram(values, summary) {
  const [low, high] = [Math.min(0, smallest(values)), Math.max(1e-3, largest(values))];
  const counts = Array(Math.min(30, Math.ceil(2 * Math.sqrt(values.length)))).fill(0);
  const width = (high - low) / counts.length;
  for (const value of values) counts[Math.min(counts.length - 1, Math.floor((value - low) / width))] += 1;
  const plot = new Plot([low, high], [0, largest(counts)], "relative index; the line is the mean", "inputs");
  plot.add(counts.map((count, i) => svg("rect", { x: plot.x(low + i * width), y: plot.y(count),
    width: plot.x(width) - plot.x(0) - 1, height: plot.y(0) - plot.y(count), fill: css(BLUE, 0.75) })));
  plot.line(plot.down.map((y) => [summary.mean, y]), css(ORANGE));
  return plot.node;
}
