// A plant's course, and the evidence in a spectrum.

import { el, isDate, noon, shortDate } from "./common.js";

function scale(values, from, to) {
  const low = Math.min(...values), span = Math.max(...values) - low;
  return (value) => (span ? from + ((value - low) / span) * (to - from) : to);
}

// Each step is [day, decision, urgency]. Height is the chance of being past the line, which means the same for every model.
function trace(steps, [left, right, bottom, top], radius) {
  const times = steps.map(([day], at) => (steps.every(([each]) => isDate(each)) ? +noon(day) : at));
  const x = scale(times, left, right);
  const points = steps.map(([, , urgency], at) => [x(times[at]), bottom + (top - bottom) * urgency]);
  return [
    el("polyline.trace", { points: points.join(" ") }),
    points.map(([cx, cy], at) => el(`circle.${steps[at][1]}`, { cx, cy, r: radius })),
  ];
}

const known = (steps) => steps.filter(([, , urgency]) => urgency !== null);
const described = (steps) => steps.map(([day, decision]) => `${shortDate(day)}: ${decision}`).join(", ");

export function sparkline(trend) {
  return el("svg.spark", { viewBox: "0 0 96 30", role: "img", "aria-label": described(trend) }, trace(known(trend), [5, 91, 25, 5], 4));
}

export function courseChart(course) {
  const steps = known(course.map(({ day, result }) => [day, result.decision, result.urgency]));
  const [first] = steps[0], [last] = steps.at(-1);
  return el("svg", { viewBox: "0 0 330 140", role: "img", "aria-label": described(steps) },
    [["100%", 12], ["50%", 62], ["0%", 112]].map(([name, y]) => [
      el("line.rule", { x1: 38, x2: 330, y1: y, y2: y }),
      el("text", { x: 32, y: y + 4, "text-anchor": "end" }, name),
    ]),
    trace(steps, [48, 320, 112, 12], steps.length > 30 ? 4 : 6),
    first !== last && el("text", { x: 38, y: 136 }, shortDate(first)),
    el("text", { x: 330, y: 136, "text-anchor": "end" }, shortDate(last)),
  );
}

export function spectrumChart({ bands: axis, unit, values, evidence, summary }) {
  const x = scale(axis, 0, 330), y = scale(values, 118, 6);
  const strongest = Math.max(...evidence.map(Math.abs)) || 1;
  const stripe = (weight, at) => el(weight > 0 ? "rect.for" : "rect.against", {
    x: x(axis[at]), y: 0, height: 124, opacity: (0.7 * Math.abs(weight)) / strongest, "shape-rendering": "crispEdges",
    width: Math.min(x(axis[at + 1] ?? axis[at]) - x(axis[at]), 660 / axis.length),
  });
  const tick = (share) => {
    const at = Math.round(share * (axis.length - 1));
    const anchor = share === 0 ? "start" : share === 1 ? "end" : "middle";
    return el("text", { x: x(axis[at]), y: 138, "text-anchor": anchor }, `${Math.round(axis[at])}`, share === 1 && unit === "nm" && " nm");
  };
  return el("svg", { viewBox: "0 0 330 142", role: "img", "aria-label": summary },
    evidence.map(stripe),
    el("polyline.spectrum", { points: values.map((value, at) => [x(axis[at]), y(value)]).join(" ") }),
    [0, 0.25, 0.5, 0.75, 1].map(tick),
  );
}
