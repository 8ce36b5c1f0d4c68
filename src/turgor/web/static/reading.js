// A single reading: its label, its explanation, and correcting it.

import { api, localTime } from "./api.js";
import { measured } from "./cards.js";
import { spectrumChart } from "./charts.js";
import { age, capital, className, el, finding, models, plantName, save, shortDate, words } from "./common.js";
import { wateredTick } from "./reference.js";

const EXPLAIN_MS = 120_000;
// By the reading's id, so that a card which is drawn afresh stays as it was.
const opened = new Map(), explanations = new Map();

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
    offerToExplain(reading, place);
    if (!leaving.signal.aborted) place.prepend(el("p.quiet", {}, error.message));
  } finally {
    clearInterval(watch);
  }
}

function offerToExplain(reading, place) {
  place.replaceChildren(el("button.plain", { click: () => explain(reading, place) }, "Explain this reading"));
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

function when({ day, taken }) {
  const timed = taken.startsWith(day) && !taken.endsWith("T00:00:00");
  return timed ? `${shortDate(day)}, ${taken.slice(11, 16)}` : shortDate(day);
}

function dateForm(reading) {
  const field = el("input", { type: "datetime-local", required: "", value: reading.taken.slice(0, 16) });
  const redate = (taken) => {
    const [from, to] = [when(reading), when({ day: taken.slice(0, 10), taken })];
    if (!confirm(`Change the date of this reading from ${from} to ${to}?`)) return;
    return save(`readings/${reading.id}`, "PATCH", { taken }, { said: `Changed from ${from} to ${to}.` });
  };
  return [
    el("form.inline", { submit: () => redate(field.value) }, el("label", {}, "When it was taken", field), el("button", {}, "Set the date")),
    age(reading.day) !== "today" && el("button.plain", { click: () => redate(localTime()) }, "Wrong date: it is of today"),
  ];
}

export function readingPart(reading, open = false) {
  const { id, plant, taken, label, watered, result } = reading;
  return [[id, plant, taken, label, watered, finding(result, models.get(reading.model))], () => readingCard(reading, open)];
}

function readingCard(reading, open) {
  const model = models.get(reading.model), path = `readings/${reading.id}`, explanation = el("div.explanation");
  const toggle = ({ target }) => {
    opened.set(reading.id, target.open);
    if (!target.open || reading.status !== "ok" || explanation.firstChild) return;
    // Explaining a photo keeps the server busy for long, and would slow the next plants' answers.
    if (model.kind === "photos" && !explanations.has(reading.id)) offerToExplain(reading, explanation);
    else explain(reading, explanation);
  };
  const remove = () => confirm(`Delete this reading of ${plantName(reading.plant)}?`) && save(path, "DELETE", undefined, { said: "Deleted." });
  const link = (suffix, text) => el("a.plain", { href: `api/${path}/photo${suffix}`, download: "" }, text);
  return el("details.card.reading", { toggle, open: opened.get(reading.id) ?? open },
    el("summary", {},
      model.kind === "photos" && el("img", { src: `api/${path}/thumbnail`, alt: "", loading: "lazy" }),
      el("div", {},
        el("b", {}, finding(reading.result, model) || `Not usable: ${reading.reason}`),
        el("div.quiet", {}, `${when(reading)} · ${reading.name}`),
        reading.label && el("span.chip.old", {}, measured(reading.label, model)),
        reading.watered && el("span.chip.old", {}, "Well watered"),
      ),
    ),
    model.takes_reference && reading.result.usable > 0 && wateredTick("It was well watered at this time", reading.watered, `${path}/watered`),
    reading.status !== "invalid" && labelField(reading, model),
    explanation,
    nameForm("Move it to the plant", "Move", reading.plant, (plant) => save(path, "PATCH", { plant }, { said: `Moved to ${plant}.` })),
    dateForm(reading),
    el("div.links", {},
      model.kind === "photos" && [link("", "Download the photo"), link("?location=true", "Download the original, with its location")],
      el("button.plain", { click: remove }, "Delete this reading"),
    ),
  );
}
