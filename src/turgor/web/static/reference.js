// The well-watered plants: marking them, and showing a plant against them.

import { count, el, save } from "./common.js";
import { WILT_LIMITS_SD } from "./limits.js"; // The server writes this file, in web/page.py.

const ENOUGH_WATERED = 5;
// In standard deviations above the watered plants.
const [LIKE_WATERED_SD, WILTED_SD] = WILT_LIMITS_SD;
const WILT_SCALE_SD = [-1.2, 3.8];
const WATER_SCALE_PERCENT = [50, 125];
const WIDTH = 330, MARGIN = 10;

export const needsWatered = (model) => model.takes_reference && model.watered_today < ENOUGH_WATERED;

export function firstStep(model) {
  const verb = model.kind === "photos" ? "photograph" : "measure";
  if (model.watered_today) return el("p.lesson", {}, el("b", {}, `${count(model.watered_today, "well-watered plant")} to compare with.`), ` Aim for ${ENOUGH_WATERED}, then ${verb} the rest.`);
  return el("p.lesson", {}, el("b", {}, `First, ${verb} a few well-watered plants and mark them.`), " Every other plant is compared with them.");
}

// The first watered plant has nothing to be compared with, which is no cause for a Check.
export const isFirstWatered = (readings, { result }) => result.doubt === "no_watered_plant" && readings.every((reading) => reading.watered);

export function firstWateredCard({ plant }) {
  return el("div.card", {},
    el("div.verdict.old", {}, plant, el("strong", {}, "Well watered"), el("p.advice", {}, "Now take another well-watered plant, and mark it too.")),
    el("p", {}, "Other plants will be compared with this one."),
  );
}

export function wateredTick(text, checked, path, fields = {}) {
  const change = ({ target }) => save(path, "PUT", { ...fields, watered: target.checked }, { restore: () => (target.checked = checked) });
  return el("label.tick", {}, el("input", { type: "checkbox", checked, change }), text);
}

// Dry is on the right, for both measures. Each zone is [decision, from, to], and each name is [text, place, anchor].
function scale(words, [wet, dry], { zones, names, value, range }) {
  const x = (at) => MARGIN + (WIDTH - 2 * MARGIN) * Math.min(Math.max((at - wet) / (dry - wet), 0), 1);
  return el("div.versus-watered", {},
    el("p", {}, words),
    el("svg", { viewBox: `0 0 ${WIDTH} 44`, "aria-hidden": true },
      zones.map(([decision, from, to]) => el(`rect.${decision}`, { x: x(from), y: 8, width: x(to) - x(from), height: 10 })),
      range && el("line.range", { x1: x(range[0]), x2: x(range[1]), y1: 13, y2: 13 }),
      el("circle.marker", { cx: x(value), cy: 13, r: 8 }),
      names.map(([text, at, anchor]) => el("text", { x: x(at), y: 38, "text-anchor": anchor }, text)),
    ),
  );
}

function wiltScale({ from_reference: value }) {
  const [wet, dry] = WILT_SCALE_SD;
  let words = "It droops a little more than your watered plants.";
  if (value < LIKE_WATERED_SD) words = "It looks like your watered plants.";
  if (value > WILTED_SD) words = "It is clearly more wilted than your watered plants.";
  return scale(words, WILT_SCALE_SD, {
    value,
    zones: [["wait", wet, LIKE_WATERED_SD], ["check", LIKE_WATERED_SD, WILTED_SD], ["irrigate", WILTED_SD, dry]],
    names: [["Like the watered", wet, "start"], ["Unsure", (LIKE_WATERED_SD + WILTED_SD) / 2, "middle"], ["Wilted", dry, "end"]],
  });
}

function waterScale({ from_reference: value, from_reference_low: low, from_reference_high: high }, model) {
  const line = model.line?.percent ? model.line.below : null;
  const wet = WATER_SCALE_PERCENT[1], dry = Math.min(WATER_SCALE_PERCENT[0], (line ?? Infinity) - 10);
  const words = `Its leaves hold ${Math.round(value)}% as much water as the watered plants' do, plausibly ${Math.round(low)}% to ${Math.round(high)}%.`;
  return scale(words, [wet, dry], {
    value,
    range: [low, high],
    zones: line === null ? [["old", wet, dry]] : [["wait", wet, line], ["irrigate", line, dry]],
    names: [["Watered, 100%", 100, "middle"], [`Drier, ${dry}%`, dry, "end"]],
  });
}

export function againstWatered(result, model) {
  if (result.from_reference === null) return null;
  return result.from_reference_low === null ? wiltScale(result) : waterScale(result, model);
}

// The same in a few words, for a list.
export function againstWateredInBrief({ from_reference: value, from_reference_low: low }) {
  if (value === null) return "";
  if (low !== null) return `${Math.round(value)}% of the watered plants' leaf water`;
  if (value < LIKE_WATERED_SD) return "Like the watered plants";
  return value > WILTED_SD ? "More wilted than the watered plants" : "Droops a little more than the watered plants";
}
