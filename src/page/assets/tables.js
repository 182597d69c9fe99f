// Tables, and their export. A cell is text, a number, null, or {value, text, after, title, best, node}.

const cellOf = (cell) => (cell !== null && typeof cell === "object" ? cell : { value: cell });
const textOf = ({ value, text }) => text ?? (typeof value === "string" ? value : number(value));
const whole = (value) => ({ value, text: value === null ? "–" : String(value) });

function asCsv(rows) {
  const field = ({ value }) => {
    if (typeof value !== "string") return value ?? "";
    // A spreadsheet would run such text as a formula.
    return `"${(/^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value).replaceAll('"', '""')}"`;
  };
  return `\ufeff${rows.map((row) => row.map(field).join(",")).join("\r\n")}\r\n`;
}

function asLatex(rows, isText) {
  const code = (letter) => `{[U+${letter.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}]}`;
  const command = (letter) => LEGENDS.latex[letter] ?? (/[ -~]/.test(letter) ? letter : code(letter));
  const field = (cell) => {
    const text = [...textOf(cell).normalize().replace(/\s/g, " ")].map(command).join("");
    return cell.best ? `\\textbf{${text}}` : text;
  };
  const [head, ...body] = rows.map((row) => `${row.map(field).join(" & ")} \\\\`);
  const columns = isText.map((text) => (text ? "l" : "r")).join("");
  return [`\\begin{tabular}{${columns}}`, "\\hline", head, "\\hline", ...body, "\\hline", "\\end{tabular}", ""].join("\n");
}

/** A long table shows one page at a time, and is saved whole. `latex` and `csv` replace what is made from its cells. */
function table(name, heads, given, { latex, csv } = {}) {
  const PAGE = 25;
  const rows = given.map((row) => row.map(cellOf));
  const all = [heads.map(cellOf), ...rows];
  const isText = heads.map((_, i) => rows.some((row) => typeof row[i].value === "string"));
  const body = html("tbody");
  const place = html("span", { class: "note", "aria-live": "polite" });
  let first = 0;
  const turn = (step) => {
    if (first + step >= 0 && first + step < rows.length) first += step;
    fill(place, `${first + 1} to ${Math.min(first + PAGE, rows.length)} of ${rows.length}`);
    fill(body, rows.slice(first, first + PAGE).map((row) => html("tr", {}, row.map((cell, i) =>
      html("td", { class: `${isText[i] ? "text" : ""} ${cell.best ? "best" : ""}`, title: cell.title },
        cell.node ?? textOf(cell), cell.after && html("small", {}, cell.after))))));
  };
  turn(0);
  const pager = (text, step) => html("button", { class: "plain", type: "button", onclick: () => turn(step) }, text);
  const head = html("tr", {}, heads.map((text, i) => html("th", { scope: "col", class: isText[i] ? "text" : null }, breakable(text))));
  return html("div", {},
    html("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": name },
      html("table", { class: "numbers" }, html("thead", {}, head), body)),
    html("div", { class: "tools" }, rows.length > PAGE && [pager("Previous", -PAGE), pager("Next", PAGE), place],
      saveButton("CSV", name, "csv", "text/csv", () => csv ?? asCsv(all)),
      saveButton("LaTeX", name, "tex", "text/x-tex", () => latex ?? asLatex(all, isText))));
}

/** The pairs of metrics as a triangle of buttons. `detailOf` gives the line under a pair's relative index. */
function matrix(pairs, findings, detailOf, choose) {
  const names = [...new Set(pairs.flatMap((pair) => [pair.first, pair.second]))];
  const top = Math.max(0.1, largest(findings.pairs.map((statement) => statement.relative_index ?? 0)));
  const buttons = pairs.map((pair, i) => {
    const statement = statementAt(findings.pairs, i);
    const [value, details] = [statement.relative_index, [detailOf(pair), `pattern ${fixed(statement.pattern_index)}`]];
    return html("button", { type: "button", "aria-label": `${statement.title}: ${fixed(value)}, ${details.join(", ")}`,
      style: `background:${css(ORANGE, (0.55 * Math.max(0, value ?? 0)) / top)}`, onclick: () => press(statement) },
    html("b", {}, fixed(value)), details.map((line) => html("small", {}, line)));
  });
  const press = (statement) => {
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === statement.position));
    choose(statement);
  };
  press(findings.pairs[0]);
  const columns = names.slice(0, -1);
  return html("div", { class: "scroll" }, html("table", { class: "matrix" },
    html("thead", {}, html("tr", {}, html("td"), columns.map((name) => html("th", { scope: "col" }, name)))),
    html("tbody", {}, names.slice(1).map((second) => html("tr", {}, html("th", { scope: "row" }, second),
      columns.map((first) => html("td", {}, buttons[pairs.findIndex((pair) => pair.first === first && pair.second === second)])))))));
}
