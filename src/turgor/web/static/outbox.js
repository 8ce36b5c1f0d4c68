// Every file waits here, on the phone, until the server says that it has it. Its key lets it be sent any number of times.
//
// An item is { key, batch, fields, file, tried, refusal, answer }. One without a file asks the server to forget its key.

import { api, form, newKey } from "./api.js";
import { changed, offers, problem } from "./common.js";
import { forget } from "./unusable.js";

const AT_ONCE = 3;
const SILENCE_MS = 15_000;
const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 10_000;
const MAX_BYTES = 100e6;
const PHOTO_SUFFIX = /\.(jpe?g|png|webp|tiff?|bmp|hei[cf])$/i;
// Sending the same again can't mend these.
const REFUSALS = [404, 413, 422];

const held = new Map();
// Items that the phone had no room to keep, and those on their way, with what stops each.
const unkept = new Set(), flying = new Map();
const undone = new Set();
let pauseMs = 0, timer, turn = 0;
export let trouble = "";

const result = (request) => new Promise((resolve, reject) => {
  request.onsuccess = request.oncomplete = () => resolve(request.result);
  request.onerror = request.onabort = () => reject(request.error);
});

const database = (async () => {
  const opening = indexedDB.open("turgor", 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore("outbox", { keyPath: "key" });
  return result(opening);
})();

async function stored(action) {
  const transaction = (await database).transaction("outbox", "readwrite", { durability: "strict" });
  const request = action(transaction.objectStore("outbox"));
  await result(transaction);
  return request?.result;
}

const announce = () => dispatchEvent(new Event("outbox"));

// One transaction, so that a correction can't leave both the old item and the new, or neither.
async function change(put, remove = []) {
  for (const item of put) {
    held.set(item.key, item);
    unkept.add(item.key);
  }
  for (const { key } of remove) {
    held.delete(key);
    unkept.delete(key);
  }
  announce();
  try {
    await stored((store) => {
      for (const { key } of remove) store.delete(key);
      for (const item of put) store.put(item);
    });
    for (const { key } of put) unkept.delete(key);
  } catch {
    if (put.length) problem("This browser can't keep readings. Leave the page open until they are sent.");
  }
}

export const items = () => [...held.values()].filter((item) => item.file).sort((a, b) => a.added - b.added);

// The server can't refuse a file for a model that it hasn't downloaded, so a spectrum would wait for ever.
function wrongKind(file, model) {
  const isPhoto = file.type.startsWith("image/") || PHOTO_SUFFIX.test(file.name);
  if (offers.get(model)?.kind === "photos" && !isPhoto) return `${file.name} is not a photo, and ${model} is for photos. Choose another model.`;
}

export async function add(files, fields, batch) {
  navigator.storage?.persist?.();
  for (const given of files) {
    if (given.size > MAX_BYTES) {
      problem(`${given.name} is over the limit of ${MAX_BYTES / 1e6} MB, and was not saved.`);
      continue;
    }
    // A chosen file is only a pointer, and the phone may clear away what it points at.
    const file = new File([await given.arrayBuffer()], given.name, { type: given.type });
    if (undone.has(batch)) return;
    await change([{ key: `${batch}.${newKey()}`, batch, fields, file, added: Date.now(), refusal: wrongKind(file, fields.model) }]);
    pauseMs = 0;
    send();
  }
}

// An item that was tried may have been stored without our hearing of it, so its key is taken back.
async function replace(key, successors) {
  const item = held.get(key);
  if (!item?.file) throw new Error("It has just been sent. Mend it under Plants.");
  flying.get(key)?.abort();
  await (item.tried ? change([{ key }, ...successors(item)]) : change(successors(item), [item]));
  await retry();
}

export const remove = ({ key }) => replace(key, () => []);

export const correct = ({ key }, fields) =>
  replace(key, ({ batch, file, added, fields: old }) => [{ key: `${batch}.${newKey()}`, batch, file, added, fields: { ...old, ...fields } }]);

// Takes back a whole batch: what waits, what is on its way and what is stored. It tells whether the server has confirmed that.
export async function undo(batch) {
  undone.add(batch);
  const parts = items().filter((item) => item.batch === batch);
  for (const { key } of parts) flying.get(key)?.abort();
  await change([{ key: batch }], parts);
  forget((note) => note.batch === batch);
  send();
  return api(`sends/${batch}`, "DELETE").then(() => true, () => false);
}

export const awaitsDownload = (item) => offers.has(item.fields?.model);

// Takes up what an earlier visit or another tab left, and sends at once.
export async function retry() {
  const kept = await stored((store) => store.getAll()).catch(() => null);
  if (kept) {
    const keptKeys = new Set(kept.map((item) => item.key));
    for (const key of held.keys()) {
      if (!unkept.has(key) && !keptKeys.has(key)) held.delete(key);
    }
    for (const item of kept) {
      if (!unkept.has(item.key)) held.set(item.key, { ...item, turn: held.get(item.key)?.turn });
    }
  }
  pauseMs = 0;
  send();
}

// Those that have waited longest since their last try go first, so one that always fails holds up no other.
function send() {
  clearTimeout(timer);
  const due = [...held.values()].filter((item) => !item.refusal && !awaitsDownload(item) && !flying.has(item.key));
  due.sort((a, b) => (a.turn ?? 0) - (b.turn ?? 0) || (a.added ?? 0) - (b.added ?? 0));
  due.slice(0, AT_ONCE - flying.size).forEach(deliver);
  announce();
}

async function deliver(item) {
  const { key, fields, file } = item, stop = new AbortController(), options = { silenceMs: SILENCE_MS, signal: stop.signal };
  flying.set(key, stop);
  item.turn = ++turn;
  try {
    if (file && !item.tried) await change([Object.assign(item, { tried: true })]);
    stop.signal.throwIfAborted();
    const answer = await (file ? api("readings", "POST", form({ ...fields, key, files: file }), options) : api(`sends/${key}`, "DELETE", undefined, options));
    await change([], [item]);
    [pauseMs, trouble] = [0, ""];
    if (file && !stop.signal.aborted) dispatchEvent(new CustomEvent("delivered", { detail: { item, readings: answer.readings } }));
    changed();
  } catch (error) {
    if (stop.signal.aborted) pauseMs = 0;
    else if (file && REFUSALS.includes(error.status)) await change([{ ...item, refusal: error.message, answer: error.answer }]);
    else [pauseMs, trouble] = [Math.min(2 * pauseMs || FIRST_PAUSE_MS, LONGEST_PAUSE_MS), error.message];
  }
  flying.delete(key);
  announce();
  clearTimeout(timer);
  timer = setTimeout(send, pauseMs);
}

addEventListener("beforeunload", (event) => unkept.size && event.preventDefault());
