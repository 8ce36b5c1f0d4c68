// Which model is chosen, what each is good for, where it starts to irrigate, and learning a better one.

import { $, capital, className, count, el, figure, fill, inUse, models, offers, save, words } from "./common.js";

// A model that is still to be downloaded takes readings too. They wait in the outbox, under its name.
const asModel = (offer) => ({ ...offer, offer, id: offer.name, origin: offer.name, needs_plant: true, takes_reference: true, watered_today: 0 });
export const choices = () => [...inUse(), ...[...offers.values()].map(asModel)];
export const forPhotos = () => choices().find((model) => model.kind === "photos");

export function chosen() {
  // A model that was switched stays chosen in its new form.
  const asked = choices().find((model) => [model.origin, model.name].includes(localStorage.model));
  const own = inUse().find((model) => !model.takes_reference), named = inUse().find((model) => model.asked_for);
  return asked ?? own ?? named ?? forPhotos() ?? choices()[0];
}

export function objection(model) {
  if (model.no_skill) return "This model wasn't shown to do better than guessing on new plants, so every answer is Check.";
  return model.doubts.length > 0 && "This model's training data has a serious flaw, so every answer is Check.";
}

export function lineText(model) {
  const { classes, below, above } = model.line;
  if (classes.length) return `The advice is to irrigate at: ${classes.map((name) => className(model, name)).join(", ")}.`;
  if (model.line.percent) return `The advice is to irrigate at ${below}% of the watered plants' leaf water and below.`;
  return `The advice is to irrigate at ${words(model.target.column)} ${below ?? above} and ${below === null ? "above" : "below"}.`;
}

function lineFields(model) {
  const { target, line, ranked, value_range: range } = model, name = (each) => capital(className(model, each));
  if (model.gives_percent) {
    return [
      el("input", { type: "hidden", name: "side", value: "below" }),
      el("label", {}, "Irrigate at or below this percentage of the watered plants' leaf water",
        el("input", { name: "value", type: "number", step: "any", required: "", value: line?.below })),
    ];
  }
  if (target.kind === "value") {
    return [
      models.get(model.origin)?.gives_percent && el("p", {}, "This line is in g/m². It is not a percentage of the watered plants."),
      el("div.fields", {},
        el("label", {}, `Irrigate if ${words(target.column)} is`,
          el("select", { name: "side" }, el("option", { value: "below" }, "at or below"), el("option", { value: "above", selected: line?.above != null }, "at or above")),
        ),
        el("label", {}, "this value", el("input", { name: "value", type: "number", step: "any", required: "", value: line?.below ?? line?.above })),
      ),
      el("p.quiet", {}, range ? `The model knows values from ${figure(range[0])} to ${figure(range[1])}.` : "Take some readings, and their range is shown here."),
    ];
  }
  if (ranked) {
    const option = (each) => el("option", { value: each, selected: each === line?.classes[0] }, name(each));
    return el("label", {}, "Irrigate from",
      el("select", { name: "classes", required: "" }, !line && el("option", { value: "" }, "Choose"), target.classes.slice(1).map(option)),
    );
  }
  const box = (each) => el("input", { type: "checkbox", name: "classes", value: each, checked: line?.classes.includes(each) });
  return [el("label", {}, "Irrigate at"), ...target.classes.map((each) => el("label.tick", {}, box(each), name(each)))];
}

export function lineForm(model) {
  const submit = ({ target }) => {
    const data = new FormData(target);
    const line = data.has("side") ? { [data.get("side")]: Number(data.get("value")) } : { classes: data.getAll("classes") };
    return save(`models/${model.id}/line`, "PUT", line, { said: "Saved. Past readings follow it too.", restore: () => target.reset() });
  };
  return el("form", { submit }, lineFields(model), el("div.actions", {}, el("button", {}, "Save the line")));
}

function progress(verb, job) {
  const { step, done, total } = job.progress ?? {};
  return el("p", { role: "status" }, `${verb}… You can go on measuring.`, el("progress", { value: total && done, max: total }), el("span.quiet", {}, step));
}

function comparison(model) {
  const { samples, plants, metric, before, after, against } = model.comparison, error = metric === "rmse";
  const rival = models.get(against ?? model.origin).name;
  const [was, is] = [before, after].map((value) => (error ? figure(value) : `${Math.round(100 * value)}%`));
  const improved = error ? after < before : after > before;
  let outcome = improved ? "It does better." : "It does worse.";
  if (was === is) outcome = "It does no better.";
  return [
    el("div.scores", {}, el("div", {}, rival, el("strong", {}, was)), el("div", {}, model.name, el("strong", {}, is))),
    el("p", {}, el("b", {}, outcome), ` That is ${error ? "the typical error" : "how often it was right"} on your ${count(samples, "label")}, with each of the ${count(plants, "plant")} held out from the learning.`),
    samples < 30 && el("p.quiet", {}, "With so few labels, a small difference may be luck."),
    !model.in_use && objection(model) && el("p.notice", {}, objection(model)),
  ];
}

// What a switch from the given model to a learnt one takes away, if anything.
function lostBySwitching(origin) {
  if (!origin.has_reference) return "";
  const comparison = "A learnt model judges each plant by itself, without the watered plants.";
  return origin.gives_percent ? `${comparison} So a percentage line doesn't carry over: it needs its own line in g/m², and every answer is Check until it has one.` : comparison;
}

function learningCard({ model, others }) {
  const job = model.learning, labels = count(model.labelled, "label");
  const origin = models.get(model.origin), lost = lostBySwitching(origin);
  const learn = () => save(`models/${model.id}/learn`, "POST", undefined, { said: "Started." });
  const switchTo = (other) => el("div.actions", {},
    el("button", { click: () => save(`models/${other.id}/use`, "POST", undefined, { said: `Now using ${other.name}.` }) }, `${other.comparison ? "Switch" : "Switch back"} to ${other.name}`),
  );
  return el("div.card", {},
    el("h2", {}, `Teach ${model.name} from your labels`),
    lost && el("p.notice", {}, lost),
    [model, ...others].map((each) => [each.comparison && [el("h3", {}, each.name, each.in_use && " (in use)"), comparison(each)], each !== model && switchTo(each)]),
    job?.error && el("p.notice", {}, `Nothing was learnt. ${job.error}`),
    job?.running ? progress("Learning", job)
      : model.labels_needed ? el("p", {}, `It has ${labels}, and needs ${model.labels_needed} more. Open a reading and record what you measured, on wet plants and dry ones.`)
      : el("div.actions", {}, el("button", { click: learn }, `Learn from ${labels}`)),
    el("p.quiet", {}, `Nothing changes until you switch. The ${origin.gives_percent ? "" : "line, the "}labels and each plant's course carry over.`),
  );
}

function modelCard(model) {
  const item = (text) => el("li", {}, text);
  return el("div.card", {},
    el("h1", {}, model.name),
    el("p", {}, model.scope),
    objection(model) && el("p.notice", {}, objection(model)),
    !model.line && el("p.notice", {}, "It has no irrigation line, so every answer is Check until you set one."),
    lineForm(model),
    el("h3", {}, "How far to trust it"),
    el("ul", {}, [model.track_record, ...model.limits, ...model.warnings, model.caveat].filter(Boolean).map(item)),
    model.track_record && el("details.quiet", {}, el("summary", {}, "The figures"), el("ul", {}, [...model.doubts, ...model.verdict].map(item))),
  );
}

// The one tap that a ready-made model needs.
function downloadStep(offer) {
  const { name, kind, download, download_mb: size } = offer;
  const click = () => {
    localStorage.model = name;
    return save(`offers/${name}`, "POST", undefined, { said: "Started." });
  };
  if (download?.running) return progress("Downloading", download);
  return [
    download?.error ? el("p", { role: "alert" }, el("b", {}, "The download failed. "), download.error)
      : el("p", {}, `To judge ${kind}, the computer needs a model, once. ${capital(kind)} taken before then are kept.`),
    el("div.actions", {}, el("button", { click }, download?.error ? `Try the download again (${size} MB)` : `Download the model (${size} MB)`)),
  ];
}

export const downloadPart = (offer) => [offer, () => el("div.notice", {}, downloadStep(offer))];

const offerCard = (offer) => el("div.card", {}, el("h1", {}, offer.name), el("p", {}, `It tells ${offer.predicts}. ${offer.limits[0]}`), downloadStep(offer));

function parts(model) {
  if (model.offer) return [[model.offer, offerCard]];
  const others = [...models.values()].filter((other) => other.origin === model.origin && other !== model);
  const { learning, labelled, labels_needed, watered_today, ...steady } = model;
  return [[steady, modelCard], [{ model, others }, learningCard]];
}

export const modelView = {
  dated: true,
  load: async () => ({}),
  draw() {
    const first = chosen(), others = choices().filter((model) => model.id !== first.id);
    fill($("model-view"), ...[first, ...others].filter(Boolean).flatMap(parts));
  },
};
