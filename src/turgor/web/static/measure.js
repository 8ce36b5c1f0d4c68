// Taking readings, one plant after another.

import { api, localTime, newKey, query } from "./api.js";
import * as camera from "./camera.js";
import { decisionPart, plantLink, plantPart, readingPart } from "./cards.js";
import { $, count, el, fill, inUse, on, problem, save, sentence } from "./common.js";
import { lineForm, lineText, objection, offerPart } from "./model.js";
import * as outbox from "./outbox.js";
import { waitingParts } from "./waiting.js";

const MAX_SHOWN = 50;
const DOUBLE_TAP_MS = 700;
// The latest files that were taken together, as { key, plant }, and what the server has of them.
let batch = null, sent = null;
let offers = [], step = 1, tapped = 0, scrolledTo = null;

// A model that was switched stays chosen in its new form.
const chosen = () => inUse().find((model) => [model.origin, model.name].includes(localStorage.model)) ?? inUse()[0];
const typed = () => $("plant").value.trim();

// Row 3, tree 13 comes after Row 3, tree 12, and P010 after P009.
function neighbour(name, by) {
  const [, before, digits, after] = name.match(/^(.*?)(\d{1,9})(\D*)$/) ?? [];
  const number = Number(digits) + by;
  return number >= 0 ? `${before}${String(number).padStart(digits.startsWith("0") ? digits.length : 0, "0")}${after}` : "";
}

function drawControls() {
  const model = chosen(), photos = model?.kind === "photos", live = camera.isLive(), next = neighbour(typed(), step);
  fill($("measure-model"), ...inUse().map(({ origin, name }) => [[origin, name], () => el("option", { value: origin }, name)]));
  $("take").disabled = !model;
  // The plant's box may have scrolled away, so the shutter says whom it is for.
  $("take").replaceChildren(live ? "Save this view" : photos ? "Take a photo" : "Choose spectra", el("small", { "aria-hidden": true }, photos && typed()));
  $("next").hidden = !typed();
  $("next").replaceChildren("Next plant", el("small", {}, next));
  $("stop-live").hidden = !live;
  $("photo-actions").hidden = !photos;
  $("go-live").hidden = live || !camera.canGoLive;
  $("files").accept = photos ? "image/*,.heic,.heif" : "";
  if (!model) return;
  $("measure-model").value = model.origin;
  $("scope").textContent = [model.limits[0] ?? model.scope, model.line && lineText(model)].filter(Boolean).join(" ");
  $("hint").textContent = !photos
    ? "Tables or instrument files; you can also drop them here. A table may name its own plants."
    : camera.canGoLive ? "" : "Live video needs an HTTPS link. Single photos work as they are.";
  const ask = () => el("div.notice", {}, el("b", {}, `${model.name} has no default irrigation line. Every answer is Check until you say where irrigation starts.`), lineForm(model));
  const warn = (text) => el("p.notice", {}, text, " ", el("a", { href: "#model" }, "See how far to trust it"));
  const offered = batch || model.line ? [] : offers.map(offerPart);
  fill($("asks"), ...offered, !model.line && [[model.id, !model.value_range], ask], objection(model) && [objection(model), warn]);
}

function unusableCard({ plant, reason }) {
  return el("div.card", {},
    el("div.verdict.check", {}, plant, el("strong", {}, "Check"), `Not usable: ${sentence(reason)}`),
    el("p", {}, el("b", {}, "Measure it again. "), "This changes no decision that it already has."),
  );
}

function drawResult() {
  const { readings = [], answers = [] } = sent?.key === batch?.key ? sent ?? {} : {}, key = batch?.key;
  const waiting = outbox.items().filter((item) => item.batch === key), [answer] = answers;
  // Once another plant is named, the last one's answer must not pass for its own.
  const single = answers.length === 1 && batch.plant === typed(), usable = readings.some((it) => it.status === "ok");
  const click = () => confirm(`Delete ${count(readings.length, "reading")}?`) && save(`sends/${key}`, "DELETE", undefined, { said: "Undone." });
  const actions = () => el("div.actions.between", {},
    el("button", { click }, "Undo this send"),
    single && el("a.button", { href: plantLink(answer.plant) }, "Its history"),
  );
  const none = () => el("p.notice", {}, `Not usable: ${sentence(readings[0].reason)} Is the right model chosen? Measure again.`);
  fill($("result"),
    ...waitingParts(waiting),
    ...(!usable ? [readings.length > 0 && (single ? [readings.at(-1), unusableCard] : [readings[0], none])]
      : single ? [decisionPart(answer)] : answers.slice(0, MAX_SHOWN).map(plantPart)),
    usable && answers.length > MAX_SHOWN && [answers.length, () => el("p.quiet", {}, `All ${answers.length} are under Plants.`)],
    readings.length > 0 && [[key, readings.length, single && answer.plant], actions],
    ...(single ? readings.slice(0, MAX_SHOWN).map((reading) => readingPart(reading, readings.length === 1)) : []),
  );
  const shown = `${key} ${readings.length > 0}`;
  if (key && scrolledTo !== shown && batch.plant === typed() && !camera.isLive()) $("result").scrollIntoView({ behavior: "smooth", block: "start" });
  scrolledTo = shown;
}

export const measureView = {
  load: (get) => Promise.all([batch && get(`sends/${batch.key}`), get("offers")]),
  draw(data) {
    if (data) [sent, offers] = data;
    drawControls();
    drawResult();
  },
  drawOutbox: drawResult,
};

function named() {
  if (typed() || !chosen().needs_plant) return true;
  problem("Name the plant first.");
  $("plant").focus();
  return false;
}

// A photo that is taken here has the phone's time, whatever the camera's clock says.
async function send(files, takenNow = false) {
  if (!files.length) return;
  if (batch && batch.plant !== typed()) step = neighbour(batch.plant, -1) === typed() ? -1 : 1;
  batch = { key: newKey(), plant: typed() };
  problem("");
  drawControls();
  await outbox.add(files, { model: chosen().id, plant: typed(), [takenNow ? "taken" : "queued"]: localTime() }, batch.key);
}

function rename(name) {
  // A phone may close the page while its camera is open.
  sessionStorage.plant = name;
  if ($("plant").value !== name) $("plant").value = name;
  drawControls();
  drawResult();
}

async function suggest() {
  const search = typed(), { plants } = await api(`today?${query({ search, limit: 12 })}`).catch(() => ({ plants: [] }));
  if (search === typed()) $("known-plants").replaceChildren(...plants.map(({ plant }) => el("option", { value: plant })));
}

function steady() {
  const quick = Date.now() - tapped < DOUBLE_TAP_MS;
  tapped = Date.now();
  return !quick;
}

$("plant").value = sessionStorage.plant ?? "";
on($("plant"), "input", () => rename($("plant").value));
on($("plant"), "input", suggest);
on($("plant"), "focus", suggest);
on($("measure-model"), "change", () => {
  localStorage.model = $("measure-model").value;
  camera.stop();
});
on(window, "camera", drawControls);
on($("take"), "click", async () => {
  if (!named()) return;
  if (!camera.isLive()) $(chosen().kind === "photos" ? "camera-file" : "files").click();
  else if (steady()) await send([await camera.grab()], true);
});
on($("next"), "click", () => {
  rename(neighbour(typed(), step));
  scrollTo(0, 0);
  if (!typed()) $("plant").focus();
});
on($("choose"), "click", () => named() && $("files").click());
on($("go-live"), "click", () => camera.start(chosen()));
on($("stop-live"), "click", camera.stop);
for (const input of [$("camera-file"), $("files")]) {
  on(input, "change", async () => {
    const files = [...input.files];
    input.value = "";
    await send(files, input === $("camera-file"));
  });
}
for (const name of ["dragover", "dragleave", "drop"]) {
  on(document, name, async (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop" && !$("measure-view").hidden && named()) await send([...event.dataTransfer.files]);
  });
}
