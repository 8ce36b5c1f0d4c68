// A plant's decision, as a row and as a card. A function named ...Part gives one of the parts that `fill` takes.

import { sparkline } from "./charts.js";
import { age, capital, className, count, el, figure, finding, models, percent, plantName, sentence, shortDate } from "./common.js";
import { lineText } from "./model.js";
import { againstWatered, againstWateredInBrief } from "./reference.js";

const NEXT_STEP = { irrigate: "It looks short of water. Feel the soil, and water it if that is dry.", wait: "It doesn't need water yet." };

export const plantLink = (plant) => `#plant/${encodeURIComponent(plant)}`;

// An old decision is never given its colour.
const state = (plant) => (plant.measure_again ? ["old", "Measure again"] : [plant.result.decision, capital(plant.result.decision)]);
export const measured = (label, model) => `Measured: ${model.target.classes.length ? className(model, label) : label}`;

// Dates are worded from today, and lines colour the bars, so a part depends on both.
const part = (plant, make) => [[make.name, plant, models.get(plant.model).line, age(plant.day)], () => make(plant, models.get(plant.model))];

export const plantPart = (plant) => part(plant, plantRow);
export const decisionPart = (plant) => part(plant, decisionCard);

function plantRow(plant, model) {
  const [colour, word] = state(plant), { result } = plant;
  const found = plant.measure_again ? `Was ${capital(result.decision)}` : againstWateredInBrief(result) || finding(result, model) || capital(result.reason);
  const notes = [plant.watered ? "Marked as well watered" : found, age(plant.day), plant.label && measured(plant.label, model), plant.rejected && "a later reading was not usable"];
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

function caveats(plant, model) {
  const { result } = plant, repeats = result.usable - result.distinct;
  return el("details.caveats", {},
    el("summary", {}, "How sure is this?"),
    result.prediction !== null && !plant.measure_again && [
      el("h2", {}, finding(result, model)),
      result.confidence === null ? el("p", {}, `Plausibly from ${figure(result.low)} to ${figure(result.high)}.`) : bars(result, model),
    ],
    el("p.quiet", {},
      `${result.usable} of ${count(result.inputs, "reading")} usable`,
      repeats > 0 ? `; near-identical ones count once, which leaves ${result.distinct}. ` : ". ",
      result.in_training && "The model was trained on readings among these, so it is less sure than it looks. ",
      model.line && lineText(model),
    ),
    el("p.quiet", {}, [model.limits[0], model.caveat].filter(Boolean).join(" ")),
  );
}

function decisionCard(plant, model) {
  const [colour, word] = state(plant), { result } = plant;
  const then = `The answer then was ${capital(result.decision)}, which says nothing about today.`;
  const scale = againstWatered(result, model), scaleSaysWhy = scale && result.doubt === "either_side";
  const nextStep = plant.measure_again ? then : plant.advice || NEXT_STEP[result.decision];
  return el("div.card.decision", {},
    el(`div.verdict.${colour}`, {}, `${plantName(plant.plant)} · ${age(plant.day)}`, el("strong", {}, word), el("p.advice", {}, nextStep)),
    plant.rejected && el("p.notice", {}, `A later reading was not usable: ${sentence(plant.rejected)}`),
    !plant.measure_again && [
      plant.watered && el("p", {}, "You marked it as well watered, so other plants are compared with it."),
      plant.label && el("p", {}, sentence(measured(plant.label, model))),
      result.reason && !scaleSaysWhy && el("p", {}, sentence(result.reason)),
      scale ?? (result.prediction !== null && el("p", {}, `The model says: ${sentence(finding(result, model))}`)),
      plant.dry_since && age(plant.dry_since) !== "today" && el("p", {}, `First found dry on ${shortDate(plant.dry_since)}, in this dry spell.`),
    ],
    caveats(plant, model),
  );
}
