// Which plant comes next: a known one that has no reading today, or else the next number that has none.

import { api, localDay, query } from "./api.js";
import * as outbox from "./outbox.js";

const PATIENCE_MS = 1500;
// Up the numbers, or down them for a grower who walks the row backwards.
let step = 1, previous = "";
// Otherwise a dead plant would keep coming round.
export const skipped = new Set();

// Row 3, tree 13 comes after Row 3, tree 12, and P010 after P009.
function neighbour(name, by) {
  const [, before, digits, after] = name.match(/^(.*?)(\d{1,9})(\D*)$/) ?? [];
  const number = Number(digits) + by;
  return number >= 0 ? `${before}${String(number).padStart(digits.startsWith("0") ? digits.length : 0, "0")}${after}` : "";
}

// Out of the server's reach, this is all that is known.
function takenToday() {
  const { day, plants } = JSON.parse(localStorage.taken ?? "{}");
  return new Set(day === localDay() ? plants : []);
}

function keepTaken(plants) {
  localStorage.taken = JSON.stringify({ day: localDay(), plants });
}

export function noteTaken(plant) {
  const taken = takenToday();
  // A retake says nothing of the way that the grower walks.
  if (!taken.has(plant)) {
    step = neighbour(previous, -1) === plant ? -1 : 1;
    previous = plant;
  }
  keepTaken([...taken.add(plant)]);
}

export const noteUndone = (plant) => keepTaken([...takenToday()].filter((name) => name !== plant));

export function nextOnThisPhone(after) {
  const taken = takenToday();
  let name = neighbour(after, step);
  while (name && taken.has(name)) name = neighbour(name, step);
  return name;
}

async function nextOnTheServer(after) {
  const signal = AbortSignal.timeout(PATIENCE_MS), get = (path) => api(path, "GET", undefined, { signal });
  const waiting = new Set(outbox.items().filter((item) => !item.refusal).map((item) => item.fields.plant));
  // The server's list may come round to its start again.
  const passed = new Set();
  let name = step === 1 ? after : null;
  while (name && !passed.has(name)) {
    passed.add(name);
    name = (await get(`plants/next?${query({ after: name })}`)).plant;
    if (name && name !== after && !waiting.has(name) && !skipped.has(name)) return name;
  }
  // Another phone may have taken some.
  for (name = nextOnThisPhone(after); name; name = nextOnThisPhone(name)) {
    const [known] = await get(`plants?${query({ plant: name })}`);
    if (known?.read_on !== localDay() || !known.result.usable) break;
  }
  return name;
}

export const nextPlant = (after) => nextOnTheServer(after).catch(() => nextOnThisPhone(after));
