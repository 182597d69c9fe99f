// A language model's question, its answer, and the sources of its context in the colours of an attribution.

function colouredSources(names, picture) {
  const values = picture ? unpacked(picture).values : [];
  return names.map((name, i) => {
    const tint = css(values[i] < 0 ? BLUE : ORANGE, (0.5 * Math.abs(values[i] ?? 0)) / (picture?.scale || 1));
    return [html("span", { class: "source", dir: "auto", style: `background:${tint}` }, name),
      picture && html("small", {}, number(values[i], 2)), " "];
  });
}

/** The reader may choose any method's colours, or those of a score's best. */
function colouredContext({ methods, ceilings, view }, first) {
  const maps = [...methods.map(({ name }, i) => ({ name, picture: view.methods[i] })),
    ...(ceilings ?? []).map(({ score }, i) => ({ name: `the best on ${score}`, picture: view.ceilings[i] }))].filter(({ picture }) => picture);
  const sources = html("dd", { class: "sources", tabindex: 0 });
  const draw = () => fill(sources, colouredSources(view.names, maps[choice.selectedIndex]?.picture));
  const choice = html("select", { onchange: draw }, maps.map(({ name }) => html("option", {}, name)));
  choice.selectedIndex = Math.max(0, methods.indexOf(first));
  draw();
  return html("div", { class: "context" },
    html("dl", {}, html("dt", {}, "Question"), html("dd", { dir: "auto" }, view.answer.question),
      html("dt", {}, "Answer"), html("dd", { class: "answer", dir: "auto" }, view.answer.text), html("dt", {}, "Context"), sources),
    maps.length > 0 && note(html("label", {}, "Coloured by ", choice), " Orange is positive and blue negative. Each value follows its source."));
}
