// Taking readings.

import * as camera from "./camera.js";
import { decisionCard, plantLink, problemWith, readingCard } from "./cards.js";
import { $, api, count, el, form, loadModels, models, problem, reporting } from "./common.js";
import { plantRow } from "./plants.js";

const MAX_BYTES = 100e6;
const MAX_SHOWN = 50;
let sending = Promise.resolve();
let shown = [];

const chosen = () => models.get($("measure-model").value);

export async function showMeasure() {
  await loadModels();
  const served = [...models.values()].filter((model) => model.served);
  const option = (model) => el("option", { value: model.id, selected: model.id === localStorage.model }, model.name);
  $("measure-model").replaceChildren(...served.map(option));
  describe();
  $("result").replaceChildren();
  const plants = await api("plants");
  $("known-plants").replaceChildren(...plants.map((plant) => el("option", { value: plant.plant })));
}

function describe() {
  const model = chosen(), photos = model.kind === "photos", live = camera.isLive(), warning = problemWith(model);
  $("scope").textContent = model.scope;
  $("warning").replaceChildren(warning || "");
  $("warning").hidden = !warning;
  $("take").hidden = !photos;
  $("take").textContent = live ? "Save this view" : "Take a photo";
  $("choose").textContent = photos ? "Choose photos" : "Choose spectra";
  $("choose").classList.toggle("primary", !photos);
  $("files").accept = photos ? "image/*,.heic,.heif" : "";
  $("go-live").hidden = !photos || !camera.canGoLive;
  $("go-live").textContent = live ? "Stop camera" : "Live camera";
  $("hint").textContent = !photos
    ? "Tables or instrument files; you can also drop them here. A table may name its own plants."
    : camera.canGoLive ? "" : "Live video needs an HTTPS link. Single photos work as they are.";
}

function named() {
  if ($("plant").value.trim() || chosen().kind === "spectra") return true;
  problem("Name the plant first.");
  $("plant").focus();
  return false;
}

// The plant and the model are noted at once, so the next plant can be named while this one is being sent.
function send(files) {
  if (!files.length || !named()) return;
  const fields = { model: chosen().id, plant: $("plant").value };
  sending = sending.then(reporting(() => upload(files, fields)));
}

async function upload(files, fields) {
  const readings = [], plants = new Map(), failed = [], causes = [];
  problem("");
  $("result").replaceChildren();
  $("progress").hidden = false;
  for (const [done, file] of files.entries()) {
    $("progress").textContent = files.length > 1 ? `Sending ${done + 1} of ${files.length}…` : "Sending…";
    try {
      if (file.size > MAX_BYTES) throw new Error(`${file.name}: over the limit of ${MAX_BYTES / 1e6} MB.`);
      const taken = await api("readings", "POST", form({ ...fields, files: file }));
      readings.push(...taken.readings);
      for (const plant of taken.plants) plants.set(plant.plant, plant);
    } catch (error) {
      failed.push(file);
      causes.push(error.message);
    }
  }
  $("progress").hidden = true;
  showResult(readings, [...plants.values()]);
  if (!failed.length) return;
  problem(`${count(failed.length, "file")} not saved.\n${[...new Set(causes)].slice(0, 5).join("\n")}`);
  // A photo that was just taken exists nowhere else.
  const click = () => (sending = sending.then(reporting(() => upload(failed, fields))));
  $("problem").append(el("button.plain", { click }, "Try again"));
}

function nextPlant() {
  $("result").replaceChildren();
  $("plant").value = "";
  $("plant").focus();
}

function showResult(readings, plants) {
  shown = readings;
  if (plants.length !== 1 || !readings.length) {
    $("result").replaceChildren(...plants.map(plantRow));
    return;
  }
  const [plant] = plants;
  const deleted = async (gone) => {
    showResult(shown.filter((reading) => reading !== gone), await api(`plants?plant=${encodeURIComponent(plant.plant)}`));
  };
  // An old photo is answered for its own day.
  const day = readings.map((reading) => reading.taken.slice(0, 10)).sort().at(-1);
  const then = day === plant.day ? plant : plant.course.findLast((each) => each.day === day);
  $("result").replaceChildren(
    decisionCard(plant, then, readings.at(-1).reason),
    el("div.actions.between", {}, el("button", { click: nextPlant }, "Next plant"), el("a.button", { href: plantLink(plant.plant) }, "Its history")),
    ...readings.slice(0, MAX_SHOWN).map((reading, at) => readingCard(reading, at === 0, deleted)),
  );
  if (!camera.isLive()) $("result").scrollIntoView({ behavior: "smooth" });
}

const on = (target, event, action) => target.addEventListener(event, reporting(action));

on($("measure-model"), "change", () => {
  localStorage.model = chosen().id;
  camera.stop();
  describe();
});
on($("take"), "click", async () => named() && (camera.isLive() ? send([await camera.grab()]) : $("camera-file").click()));
on($("choose"), "click", () => named() && $("files").click());
on($("go-live"), "click", async () => {
  await (camera.isLive() ? camera.stop() : camera.start(chosen()));
  describe();
});
for (const input of [$("camera-file"), $("files")]) {
  on(input, "change", () => {
    send([...input.files]);
    input.value = "";
  });
}
for (const name of ["dragover", "dragleave", "drop"]) {
  on(document, name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop" && !$("measure-view").hidden) send([...event.dataTransfer.files]);
  });
}
