// Building elements, saving, and wording. Text only ever enters the page as text.

import { api } from "./api.js";

const DONE_MS = 4000;
const DAY_MS = 86_400_000;

export const $ = (id) => document.getElementById(id);

const SVG = new Set(["svg", "circle", "rect", "line", "polyline", "text"]);

export function el(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") on(node, name, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

// A second tap is ignored while the first is being handled, and an error is shown.
export function on(target, event, action) {
  let busy = false;
  target.addEventListener(event, async (happened) => {
    if (event === "submit") happened.preventDefault();
    if (busy) return;
    busy = event === "click" || event === "submit";
    try {
      await action(happened);
    } catch (error) {
      problem(error.message);
    } finally {
      busy = false;
    }
  });
}

const drawn = new WeakMap();

// Each part is [data, make]. One whose data hasn't changed stays in place, with whatever is being typed into it.
export function fill(parent, ...parts) {
  const old = drawn.get(parent) ?? new Map(), nodes = new Map();
  for (const [data, make] of parts.filter(Boolean)) {
    const key = JSON.stringify(data);
    nodes.set(key, old.get(key) ?? make(data));
  }
  for (const [key, node] of old) if (!nodes.has(key)) node.remove();
  for (const [at, node] of [...nodes.values()].entries()) {
    if (parent.children[at] !== node) parent.insertBefore(node, parent.children[at] ?? null);
  }
  drawn.set(parent, nodes);
}

export function show(id, text) {
  $(id).textContent = text;
  $(id).hidden = !text;
}

export const problem = (text) => show("problem", text);

let fading;

export function done(text) {
  show("done", text);
  clearTimeout(fading);
  fading = setTimeout(() => show("done", ""), DONE_MS);
}

// Asks for the open view to be loaded again.
export const changed = () => dispatchEvent(new Event("changed"));

// Only the server's word counts as saved. Otherwise `restore` puts the fields back.
export async function save(path, method, body, { said = "Saved.", restore } = {}) {
  problem("");
  show("done", "Saving…");
  clearTimeout(fading);
  try {
    const answer = await api(path, method, body);
    done(said);
    return answer;
  } catch (error) {
    done("");
    restore?.();
    throw new Error(error.status ? `Not saved. ${error.message}` : `${error.message} This may not be saved: look again when it is back.`);
  } finally {
    changed();
  }
}

// The models as last seen are enough to take readings out of the server's reach. Offers are those still to be downloaded.
export const models = new Map(), offers = new Map();

function keepModels(cards, offered) {
  models.clear();
  offers.clear();
  for (const card of cards) models.set(card.id, card);
  for (const offer of offered) offers.set(offer.name, offer);
}

keepModels(JSON.parse(localStorage.models ?? "[]"), JSON.parse(localStorage.offers ?? "[]"));

export async function loadModels(signal) {
  // In this order, a model whose download ends meanwhile is not missing from both.
  const offered = await api("offers", "GET", undefined, { signal }), cards = await api("models", "GET", undefined, { signal });
  const arrived = offers.size > offered.length;
  keepModels(cards, offered);
  localStorage.models = JSON.stringify(cards);
  localStorage.offers = JSON.stringify(offered);
  if (arrived) dispatchEvent(new Event("downloaded"));
}

export const inUse = () => [...models.values()].filter((model) => model.in_use);
export const plantName = (name) => name || "(no name)";
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => capital(text).replace(/\.?$/, ".");
export const words = (name) => name.replace(/_g_m2$/, " (g/m²)").replace(/_mpa$/i, " (MPa)").replaceAll("_", " ");
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const figure = (value) => String(Number(value.toPrecision(3)));
// Rounding must not promise certainty.
export const percent = (share) => (share > 0.99 ? ">99%" : share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`);

export function className(model, name) {
  return /^-?\d+$/.test(name) ? `${words(model.target.column)} ${name}` : words(name);
}

export function finding(result, model) {
  if (result.prediction === null) return "";
  if (result.confidence === null) return `${words(model.target.column)} ${figure(result.prediction)}`;
  return `${capital(className(model, result.prediction))}, ${percent(result.confidence)} sure`;
}

export const noon = (day) => new Date(`${day.slice(0, 10)}T12:00`);

export const isDate = (day) => /^\d{4}-/.test(day);

// A table's day may also be a number, or `undated`.
export function shortDate(day) {
  if (!isDate(day)) return day === "undated" ? "no date" : `day ${day}`;
  const year = noon(day).getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return noon(day).toLocaleDateString(undefined, { day: "numeric", month: "short", year });
}

export function age(day) {
  if (!isDate(day)) return shortDate(day);
  const days = Math.round((new Date().setHours(12, 0, 0, 0) - noon(day)) / DAY_MS);
  if (days === 0) return "today";
  if (days === 1) return "yesterday";
  return days > 1 && days <= 30 ? `${days} days ago` : shortDate(day);
}
