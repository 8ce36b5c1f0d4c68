// A plant's decision, and a single reading.

import { spectrumChart } from "./charts.js";
import { age, api, capital, className, count, el, figure, finding, models, percent, problem, sentence, shortDate, words } from "./common.js";

const ADVICE = { irrigate: "This plant looks short of water.", wait: "This plant doesn't need water yet." };

export const chip = (result) => el(`span.chip.${result.decision}`, {}, capital(result.decision));
export const plantLink = (plant) => `#plant/${encodeURIComponent(plant)}`;

function bars(result, model) {
  const side = (name) => (!model.line ? "div" : model.line.classes.includes(name) ? "div.irrigate" : "div.wait");
  return el("div.bars", {}, model.target.classes.map((name) => {
    const bar = el(side(name));
    bar.style.width = `${100 * result.probabilities[name]}%`;
    return [el("span", {}, capital(className(model, name))), el("div.bar", {}, bar), el("span", {}, percent(result.probabilities[name]))];
  }));
}

export function decisionCard(plant, { result, day, model: id } = plant, trouble = "") {
  const model = models.get(id);
  const repeats = result.usable - result.distinct;
  return el("div.card", {},
    el(`div.verdict.${result.decision}`, {},
      `${plant.plant} · ${age(day)}`,
      el("strong", {}, capital(result.decision)),
      ADVICE[result.decision] ?? sentence((!result.usable && trouble) || result.reason),
    ),
    result.prediction !== null && [
      el("h2", {}, finding(result, model)),
      result.confidence === null ? el("p", {}, `Plausibly from ${figure(result.low)} to ${figure(result.high)}.`) : bars(result, model),
    ],
    el("p.quiet", {},
      `${result.usable} of ${count(result.inputs, "reading")} usable`,
      repeats > 0 ? `; near-identical ones count once, which leaves ${result.distinct}. ` : ". ",
      result.in_training && "The model was trained on readings among these, so it is less sure than it looks. ",
      plant.turned && `First found dry on ${shortDate(plant.turned)}.`,
    ),
    el("p.quiet", {}, model.caveat),
  );
}

async function explain(reading, place) {
  place.replaceChildren(el("p.quiet", {}, "Finding what the answer rests on…"));
  // The server skips an explanation that nobody waits for.
  const leaving = new AbortController();
  const watch = setInterval(() => place.checkVisibility?.() === false && leaving.abort(), 500);
  try {
    const found = await api(`readings/${reading.id}/explanation`, "GET", undefined, leaving.signal);
    place.replaceChildren(
      found.kind === "photos" ? el("img", { src: found.overlay, alt: "The photo, coloured where it mattered" }) : spectrumChart(found),
      el("p.quiet", {}, found.summary, found.kind === "spectra" && " Orange bands speak for the answer, blue ones against."),
    );
  } catch (error) {
    place.replaceChildren(el("button.plain", { click: () => explain(reading, place) }, "Explain this reading"));
    if (!leaving.signal.aborted) place.prepend(el("p.quiet", {}, error.message));
  } finally {
    clearInterval(watch);
  }
}

function labelField(reading, model) {
  const saved = el("p.quiet", { role: "status" });
  const change = async ({ target }) => {
    saved.textContent = "";
    const { label } = await api(`readings/${reading.id}/label`, "PUT", { label: target.value });
    problem("");
    saved.textContent = label === null ? "Removed." : "Saved. Export it under Plants, to adapt the model.";
  };
  const option = (name) => el("option", { value: name, selected: name === reading.label }, capital(className(model, name)));
  const field = model.target.classes.length
    ? el("select", { change }, el("option", { value: "" }, "Not measured"), model.target.classes.map(option))
    : el("input", { change, value: reading.label, placeholder: "Not measured" });
  return [el("label", {}, `Measured ${words(model.target.column)}`, field), saved];
}

export function readingCard(reading, open, deleted) {
  const model = models.get(reading.model);
  const explanation = el("div.explanation");
  const time = reading.taken.endsWith("T00:00:00") ? "" : `, ${reading.taken.slice(11, 16)}`;
  const toggle = ({ target }) => target.open && reading.status === "ok" && !explanation.firstChild && explain(reading, explanation);
  const remove = async () => {
    if (!confirm(`Delete this reading of ${reading.plant}?`)) return;
    await api(`readings/${reading.id}`, "DELETE");
    await deleted(reading);
  };
  return el("details.card.reading", { toggle, open },
    el("summary", {},
      model.kind === "photos" && el("img", { src: `api/readings/${reading.id}/thumbnail`, alt: "", loading: "lazy" }),
      el("div", {},
        el("b", {}, finding(reading.result, model) || `Not usable: ${reading.reason}`),
        el("div.quiet", {}, `${shortDate(reading.taken)}${time} · ${reading.name}`),
      ),
    ),
    explanation,
    reading.status !== "invalid" && labelField(reading, model),
    el("button.plain", { click: remove }, "Delete this reading"),
  );
}

export function problemWith(model) {
  if (model.no_skill) return "This model did no better than guessing on new plants, so every answer is Check.";
  const link = (text) => el("a", { href: "#model" }, text);
  if (!model.line) return el("span", {}, "Every answer is Check until you ", link("say where irrigation starts"), ".");
  return model.doubts.length > 0 && el("span", {}, "This model's training data has a serious flaw, so every answer is Check. ", link("See how far to trust it"), ".");
}
