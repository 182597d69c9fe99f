// Puts the page together. Its findings and LEGENDS come as data from src/render; the scripts only lay them out.

function failuresSection(failures) {
  if (failures.length === 0) return null;
  return [html("h2", {}, "Failures"), table("failures", ["input", "error"], failures.map(({ name, error }) => [name, error]))];
}

function settingsSection({ command, ...settings }) {
  const text = (value) => {
    if (Array.isArray(value)) return value.map(text).join(", ");
    if (value === null || typeof value !== "object") return String(value ?? "");
    return Object.entries(value).filter(([, item]) => item !== null).map(([name, item]) => `${name}=${text(item)}`).join(" ");
  };
  return [
    html("h2", {}, "Settings"),
    command && [note("This repeats the run:"), html("pre", {}, command)],
    html("dl", {}, Object.entries(settings).filter(([, value]) => text(value) !== "")
      .map(([name, value]) => [html("dt", {}, name), html("dd", {}, text(value))]))];
}

function showReport(data) {
  const count = data.table.length;
  if (count === 1) document.title = `${data.table[0].name} – incompat report`;
  fill(document.querySelector("main"),
    html("div", { class: "brand" }, "incompat report"),
    data.failures.length > 0 && warning(`${data.failures.length} could not be studied; see Failures below.`),
    data.notices.map(warning),
    count === 0 && html("h1", {}, data.findings.headline),
    count === 1 && inputSections(data.details[0], "h1"),
    count > 1 && dataSetSections(data),
    failuresSection(data.failures),
    settingsSection(data.settings));
}

showReport(JSON.parse(document.getElementById("data").textContent));
