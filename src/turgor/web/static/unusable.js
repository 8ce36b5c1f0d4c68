// Readings that the server could not use. They may arrive long after the grower has moved on, so the phone keeps a list.

import { on } from "./common.js";

// Each is { key, batch, added, plant, file, reason }.
export const unusable = () => JSON.parse(localStorage.unusable ?? "[]");

function keep(notes) {
  localStorage.unusable = JSON.stringify(notes);
  dispatchEvent(new Event("outbox"));
}

export const forget = (test) => keep(unusable().filter((note) => !test(note)));

on(window, "delivered", ({ detail: { item, readings } }) => {
  const { key, batch, added, file } = item;
  const measured = new Set(readings.filter((reading) => reading.result.usable).map((reading) => reading.plant));
  forget((note) => note.key === key || (measured.has(note.plant) && note.added <= added));
  if (measured.size || !readings.length) return;
  const plant = readings.every((reading) => reading.plant === readings[0].plant) ? readings[0].plant : "";
  keep([...unusable(), { key, batch, added, plant, file: file.name, reason: readings[0].reason }]);
});
