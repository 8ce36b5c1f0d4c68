// Taking readings, one plant after another.

import { api, localTime, newKey, query } from "./api.js";
import * as camera from "./camera.js";
import { decisionPart, plantLink, plantPart } from "./cards.js";
import { $, changed, count, done, el, fill, on, problem, sentence } from "./common.js";
import { choices, chosen, downloadPart, forPhotos, lineForm, lineText, objection } from "./model.js";
import { nextOnThisPhone, nextPlant, noteTaken, noteUndone, skipped } from "./next.js";
import * as outbox from "./outbox.js";
import { readingPart } from "./reading.js";
import { firstStep, firstWateredCard, isFirstWatered, needsWatered } from "./reference.js";
import { waitingParts } from "./waiting.js";

const MAX_SHOWN = 50;
const DOUBLE_TAP_MS = 700;
// The latest files that were taken together, as { key, plant, live }, and what the server has of them.
let batch = null, sent = null;
// The plant after the one in the box, as { after, plant }, and whether Next plant put that one there.
let coming = null, unmeasured = false;
let tapped = 0, scrolledTo = null;

const typed = () => $("plant").value.trim();

function drawAsks(model) {
  if (model.offer) return fill($("asks"), downloadPart(model.offer));
  const ask = () => el("div.notice", {}, el("b", {}, `${model.name} has no default irrigation line. Every answer is Check until you say where irrigation starts.`), lineForm(model));
  const warn = (text) => el("p.notice", {}, text, " ", el("a", { href: "#model" }, "See how far to trust it"));
  fill($("asks"), !model.line && [[model.id, !model.value_range, model.gives_percent], ask], objection(model) && [objection(model), warn]);
}

function drawControls() {
  const model = chosen(), photos = model?.kind === "photos", live = camera.isLive();
  const next = coming?.after === typed() ? coming.plant : nextOnThisPhone(typed());
  fill($("measure-model"), ...choices().map(({ origin, name }) => [[origin, name], () => el("option", { value: origin }, name)]));
  $("take").disabled = !model;
  // The plant's box may have scrolled away, so the shutter says whom it is for.
  const whom = [typed(), $("watered").checked && model?.takes_reference && "watered"].filter(Boolean).join(" · ");
  $("take").replaceChildren(live ? "Save this view" : photos ? "Take a photo" : "Choose spectra", el("small", { "aria-hidden": true }, photos && whom));
  // So that a second tap can't pass over a plant.
  $("next").disabled = unmeasured;
  $("next").hidden = !typed();
  $("next").replaceChildren("Next plant", el("small", {}, next));
  $("skip").hidden = !unmeasured || !typed();
  $("stop-live").hidden = !live;
  $("choose").hidden = !photos;
  $("go-live").hidden = !photos || live || !camera.canGoLive || Boolean(model.offer);
  $("use-photos").hidden = photos || !forPhotos();
  $("files").accept = photos ? "image/*,.heic,.heif" : "";
  $("watered-tick").hidden = !model?.takes_reference;
  $("watered-tick").lastChild.textContent = photos ? "This plant is well watered" : "All in these files are well watered";
  if (!model) return;
  $("measure-model").value = model.origin;
  $("scope").textContent = [model.limits[0] ?? model.scope, model.line && lineText(model)].filter(Boolean).join(" ");
  $("hint").textContent = !photos
    ? "Tables or instrument files; you can also drop them here. A table may name its own plants."
    : camera.canGoLive ? "" : "Live video needs an HTTPS link. Single photos work as they are.";
  fill($("lesson"), needsWatered(model) && [[model.kind, model.watered_today], () => firstStep(model)]);
  drawAsks(model);
}

function unusableCard({ plant, reason }) {
  return el("div.card", {},
    el("div.verdict.check", {}, plant, el("strong", {}, "Check"), el("p.advice", {}, "Measure it again.")),
    el("p", {}, `Not usable: ${sentence(reason)} This changes no decision that it already has.`),
  );
}

async function undo({ key, plant }, readings) {
  if (!confirm(`Delete ${count(readings, "reading")}?`)) return;
  noteUndone(plant);
  const confirmed = await outbox.undo(key);
  if (batch?.key === key) batch = null;
  done(confirmed ? "Undone." : "Removed from this phone. The server is told when it is in reach.");
  drawResult();
  changed();
}

function answerParts(readings, answers, single) {
  if (!readings.length) return [];
  if (!readings.some((reading) => reading.result.usable)) {
    const none = () => el("p.notice", {}, `Not usable: ${sentence(readings[0].reason)} Is the right model chosen? Measure again.`);
    return [single ? [readings.at(-1), unusableCard] : [readings[0], none]];
  }
  const [answer] = answers;
  if (single) return [isFirstWatered(readings, answer) ? [answer, firstWateredCard] : decisionPart(answer)];
  const more = () => el("p.quiet", {}, `All ${answers.length} are under Plants.`);
  return [...answers.slice(0, MAX_SHOWN).map(plantPart), answers.length > MAX_SHOWN && [answers.length, more]];
}

function drawResult() {
  const key = batch?.key;
  const { readings, answers } = sent && sent.key === key ? sent : { readings: [], answers: [] };
  const waiting = outbox.items().filter((item) => item.batch === key), [answer] = answers;
  // Once another plant is named, the last one's answer must not pass for its own.
  const single = answers.length === 1 && batch.plant === typed();
  const total = Math.max(readings.length, batch?.files ?? 0);
  const actions = () => el("div.actions.between", {},
    el("button", { click: () => undo(batch, total) }, "Undo this send"),
    single && el("a.button", { href: plantLink(answer.plant) }, "Its history"),
  );
  fill($("result"),
    ...answerParts(readings, answers, single),
    ...waitingParts(waiting.filter((item) => item.refusal)),
    readings.length + waiting.length > 0 && [[key, total, single && answer.plant], actions],
    ...waitingParts(waiting.filter((item) => !item.refusal)),
    ...(single ? readings.slice(0, MAX_SHOWN).map((reading) => readingPart(reading, readings.length === 1)) : []),
  );
  const shown = `${key} ${readings.length > 0}`;
  if (key && scrolledTo !== shown && batch.plant === typed() && !camera.isLive() && !chosen()?.offer) $("result").scrollIntoView({ behavior: "smooth", block: "start" });
  scrolledTo = shown;
}

async function lookAhead() {
  const after = typed(), plant = after && (await nextPlant(after));
  if (after !== typed()) return;
  coming = { after, plant };
  drawControls();
}

export const measureView = {
  load: (get) => Promise.all([batch && get(`sends/${batch.key}`)]),
  draw(data) {
    if (data) [sent] = data;
    drawControls();
    drawResult();
    lookAhead();
  },
  drawOutbox: drawResult,
};

function named() {
  if (typed() || !chosen().needs_plant) return true;
  problem("Name the plant first.");
  $("plant").focus();
  return false;
}

function fieldsNow() {
  const model = chosen();
  return { model: model.id, plant: typed(), ...(model.takes_reference && $("watered").checked && { watered: true }) };
}

// A photo that is taken here has the phone's time, whatever the camera's clock says.
async function send(files, { takenNow = false, live = false, fields = fieldsNow() } = {}) {
  if (!files.length) return;
  batch = { key: newKey(), plant: fields.plant, files: files.length, live };
  if (fields.plant) noteTaken(fields.plant);
  if (fields.plant === typed()) [coming, unmeasured] = [null, false];
  // Files that name their own plants leave no name to change, and with it the mark.
  if (!fields.plant || chosen().kind !== "photos") $("watered").checked = false;
  problem("");
  drawControls();
  if (live) done(`Kept for ${fields.plant}. Sending…`);
  await outbox.add(files, { ...fields, [takenNow ? "taken" : "queued"]: localTime() }, batch.key);
}

async function saveView() {
  const quick = Date.now() - tapped < DOUBLE_TAP_MS, fields = fieldsNow();
  tapped = Date.now();
  const frame = !quick && (await camera.grab());
  if (frame) await send([frame], { takenNow: true, live: true, fields });
}

function rename(name) {
  // A mark that stayed on would put the next, thirsty plant among the watered ones.
  if (batch && batch.plant === sessionStorage.plant?.trim() && batch.plant !== name.trim()) $("watered").checked = false;
  // A phone may close the page while its camera is open.
  sessionStorage.plant = name;
  if ($("plant").value !== name) $("plant").value = name;
  drawControls();
  drawResult();
}

async function moveOn() {
  const after = typed(), next = coming?.after === after ? coming.plant : await nextPlant(after);
  if (after !== typed()) return;
  unmeasured = true;
  $("watered").checked = false;
  rename(next);
  scrollTo(0, 0);
  if (!next) $("plant").focus();
  lookAhead();
}

async function suggest() {
  const search = typed(), { plants } = await api(`today?${query({ search, limit: 12 })}`).catch(() => ({ plants: [] }));
  if (search === typed()) $("known-plants").replaceChildren(...plants.map(({ plant }) => el("option", { value: plant })));
}

function choose(origin) {
  localStorage.model = origin;
  camera.stop();
}

function measureAgain(plant) {
  [unmeasured, $("watered").checked] = [false, false];
  rename(plant);
  location.hash = "measure";
}

$("plant").value = sessionStorage.plant ?? "";
on($("plant"), "input", () => {
  unmeasured = false;
  rename($("plant").value);
});
on($("plant"), "input", suggest);
on($("plant"), "focus", suggest);
on($("watered"), "change", drawControls);
on($("measure-model"), "change", () => choose($("measure-model").value));
on($("use-photos"), "click", () => {
  choose(forPhotos().origin);
  if (named()) $("camera-file").click();
});
on(window, "camera", drawControls);
on(window, "measure-again", ({ detail: plant }) => measureAgain(plant));
on(window, "delivered", ({ detail: { item, readings } }) => {
  if (item.batch === batch?.key && batch.live) done(readings[0]?.result.usable ? `Saved for ${batch.plant}.` : `Saved for ${batch.plant}, but not usable.`);
});
on($("take"), "click", async () => {
  if (!named()) return;
  if (camera.isLive()) await saveView();
  else $(chosen().kind === "photos" ? "camera-file" : "files").click();
});
on($("next"), "click", moveOn);
on($("skip"), "click", () => {
  skipped.add(typed());
  return moveOn();
});
on($("choose"), "click", () => named() && $("files").click());
on($("go-live"), "click", () => camera.start(chosen()));
on($("stop-live"), "click", camera.stop);
for (const input of [$("camera-file"), $("files")]) {
  on(input, "change", async () => {
    const files = [...input.files];
    input.value = "";
    await send(files, { takenNow: input === $("camera-file") });
  });
}
for (const name of ["dragover", "dragleave", "drop"]) {
  on(document, name, async (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop" && !$("measure-view").hidden && named()) await send([...event.dataTransfer.files]);
  });
}
