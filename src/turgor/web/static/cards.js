// A plant's decision, and a single reading. A function named ...Part gives one of the parts that `fill` takes.

import { api, localTime } from "./api.js";
import { sparkline, spectrumChart } from "./charts.js";
import { age, capital, className, count, el, figure, finding, models, percent, plantName, save, sentence, shortDate, words } from "./common.js";

const MEANING = { irrigate: "This plant looks short of water.", wait: "This plant doesn't need water yet." };
const EXPLAIN_MS = 120_000;
// By the reading's id, so that a card which is drawn afresh stays as it was.
const opened = new Map(), explanations = new Map();

export const plantLink = (plant) => `#plant/${encodeURIComponent(plant)}`;

// An old decision is never given its colour.
const state = (plant) => (plant.measure_again ? ["old", "Measure again"] : [plant.result.decision, capital(plant.result.decision)]);
const measured = (label, model) => `Measured: ${model.target.classes.length ? className(model, label) : label}`;

// Dates are worded from today, and lines colour the bars, so a part depends on both.
const part = (plant, make) => [[make.name, plant, models.get(plant.model).line, age(plant.day)], () => make(plant, models.get(plant.model))];

export const plantPart = (plant) => part(plant, plantRow);
export const decisionPart = (plant) => part(plant, decisionCard);

function plantRow(plant, model) {
  const [colour, word] = state(plant), { result } = plant;
  const found = plant.measure_again ? `Was ${capital(result.decision)}` : finding(result, model) || capital(result.reason);
  const notes = [found, age(plant.day), plant.label && measured(plant.label, model), plant.rejected && "a later reading was not usable"];
  return el("a.card.plant", { href: plantLink(plant.plant) },
    el("div", {}, el("b", {}, plantName(plant.plant)), el(`span.chip.${colour}`, {}, word)),
    el("div", {}, el("span.quiet", {}, notes.filter(Boolean).join(" · ")), sparkline(plant.trend)),
    !plant.measure_again && plant.advice && el("p.advice", {}, plant.advice),
  );
}

function bars(result, model) {
  const side = (name) => (!model.line ? "div" : model.line.classes.includes(name) ? "div.irrigate" : "div.wait");
  return el("div.bars", {}, model.target.classes.map((name) => {
    const bar = el(side(name));
    bar.style.width = `${100 * result.probabilities[name]}%`;
    return [el("span", {}, capital(className(model, name))), el("div.bar", {}, bar), el("span", {}, percent(result.probabilities[name]))];
  }));
}

function againstReference({ from_reference: change, from_reference_low: low, from_reference_high: high }) {
  if (low !== null) return `${Math.round(change)}% of the watered plants' leaf water, plausibly ${Math.round(low)}% to ${Math.round(high)}%.`;
  return `${Math.abs(change).toFixed(1)} standard deviations ${change > 0 ? "more" : "less"} wilted than its reference.`;
}

function decisionCard(plant, model) {
  const [colour, word] = state(plant), { result } = plant, repeats = result.usable - result.distinct;
  const then = `The answer then was ${capital(result.decision)}, which says nothing about today.`;
  return el("div.card", {},
    el(`div.verdict.${colour}`, {},
      `${plantName(plant.plant)} · ${age(plant.day)}`,
      el("strong", {}, word),
      plant.measure_again ? then : MEANING[result.decision] ?? sentence(result.reason),
    ),
    !plant.measure_again && plant.advice && el("p.advice", {}, plant.advice),
    plant.rejected && el("p.notice", {}, `A later reading was not usable: ${sentence(plant.rejected)}`),
    result.prediction !== null && !plant.measure_again && [
      el("h2", {}, finding(result, model)),
      result.confidence === null ? el("p", {}, `Plausibly from ${figure(result.low)} to ${figure(result.high)}.`) : bars(result, model),
    ],
    result.from_reference !== null && !plant.measure_again && el("p", {}, againstReference(result)),
    el("p.quiet", {},
      `${result.usable} of ${count(result.inputs, "reading")} usable`,
      repeats > 0 ? `; near-identical ones count once, which leaves ${result.distinct}. ` : ". ",
      result.in_training && "The model was trained on readings among these, so it is less sure than it looks. ",
      plant.dry_since && `First found dry on ${shortDate(plant.dry_since)}, in this dry spell.`,
    ),
    el("p.quiet", {}, [model.limits[0], model.caveat].filter(Boolean).join(" ")),
  );
}

async function explain(reading, place) {
  place.replaceChildren(el("p.quiet", {}, "Finding what the answer rests on…"));
  // The server skips an explanation that nobody waits for.
  const leaving = new AbortController();
  const watch = setInterval(() => place.checkVisibility?.() === false && leaving.abort(), 500);
  try {
    const options = { signal: leaving.signal, silenceMs: EXPLAIN_MS };
    const found = explanations.get(reading.id) ?? (await api(`readings/${reading.id}/explanation`, "GET", undefined, options));
    explanations.clear();
    explanations.set(reading.id, found);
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
  const change = ({ target }) => save(`readings/${reading.id}/label`, "PUT", { label: target.value }, { restore: () => (target.value = reading.label ?? "") });
  const option = (name) => el("option", { value: name, selected: name === reading.label }, capital(className(model, name)));
  const field = model.target.classes.length
    ? el("select", { change }, el("option", { value: "" }, "Not measured"), model.target.classes.map(option))
    : el("input", { change, value: reading.label, placeholder: "Not measured" });
  return el("label", {}, `Measured ${words(model.target.column)}`, field);
}

// A text field with its button, for a plant's name.
export function nameForm(label, button, name, submit) {
  const field = el("input", { value: name, required: "", maxlength: 100, list: "known-plants", autocomplete: "off" });
  return el("form.inline", { submit: () => submit(field.value.trim()) }, el("label", {}, label, field), el("button", {}, button));
}

export const readingPart = (reading, open = false) => [[reading.id, reading.plant, reading.taken, reading.label], () => readingCard(reading, open)];

function readingCard(reading, open) {
  const model = models.get(reading.model), path = `readings/${reading.id}`, explanation = el("div.explanation");
  const dated = reading.taken.startsWith(reading.day), time = dated && !reading.taken.endsWith("T00:00:00") ? `, ${reading.taken.slice(11, 16)}` : "";
  const toggle = ({ target }) => {
    opened.set(reading.id, target.open);
    if (target.open && reading.status === "ok" && !explanation.firstChild) explain(reading, explanation);
  };
  const remove = () => confirm(`Delete this reading of ${plantName(reading.plant)}?`) && save(path, "DELETE", undefined, { said: "Deleted." });
  const link = (suffix, text) => el("a.plain", { href: `api/${path}/photo${suffix}`, download: "" }, text);
  return el("details.card.reading", { toggle, open: opened.get(reading.id) ?? open },
    el("summary", {},
      model.kind === "photos" && el("img", { src: `api/${path}/thumbnail`, alt: "", loading: "lazy" }),
      el("div", {},
        el("b", {}, finding(reading.result, model) || `Not usable: ${reading.reason}`),
        el("div.quiet", {}, `${shortDate(reading.day)}${time} · ${reading.name}`),
        reading.label && el("span.chip.old", {}, measured(reading.label, model)),
      ),
    ),
    reading.status !== "invalid" && labelField(reading, model),
    explanation,
    nameForm("Move it to the plant", "Move", reading.plant, (plant) => save(path, "PATCH", { plant }, { said: `Moved to ${plant}.` })),
    el("div.links", {},
      age(reading.day) !== "today" && el("button.plain", { click: () => save(path, "PATCH", { taken: localTime() }) }, "Wrong date: it is of today"),
      model.kind === "photos" && [link("", "Download the photo"), link("?location=true", "Download the original, with its location")],
      el("button.plain", { click: remove }, "Delete this reading"),
    ),
  );
}
