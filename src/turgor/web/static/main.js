// The address after # says which view is shown. Only the latest load of the open view is ever drawn.
//
// A view has `load(get, argument)`, which only fetches, and `draw(data, isBack)`, whose data is null until there is an answer.

import { api } from "./api.js";
import * as camera from "./camera.js";
import { $, loadModels, on, problem, show } from "./common.js";
import { measureView } from "./measure.js";
import { modelView } from "./model.js";
import * as outbox from "./outbox.js";
import { plantsView, plantView } from "./plants.js";
import { drawWaiting, outboxView } from "./waiting.js";

const VIEWS = new Map(Object.entries({ measure: measureView, outbox: outboxView, plants: plantsView, plant: plantView, model: modelView }));
const REFRESH_MS = 4000;
let view, argument, loading, timer, drawnAt;
// How far down the list of plants was, and whether the page can be opened again without the server.
let listScroll = 0, opensOffline = Boolean(navigator.serviceWorker);

function route() {
  const [asked, ...rest] = location.hash.slice(1).split("/");
  const name = VIEWS.has(asked) ? asked : "measure";
  const isBack = view === plantView && name === "plants";
  if (view === plantsView) listScroll = scrollY;
  [view, argument] = [VIEWS.get(name), decodeURIComponent(rest.join("/"))];
  camera.stop();
  problem("");
  for (const each of VIEWS.keys()) $(`${each}-view`).hidden = each !== name;
  $("shutter").hidden = name !== "measure";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash.startsWith(`#${name}`) ? "page" : null;
  // What a view draws from memory is greyed until the server has answered.
  document.body.classList.add("unconfirmed");
  drawnAt = view.draw(null, isBack);
  scrollTo(0, isBack ? listScroll : 0);
  refresh();
}

async function refresh() {
  clearTimeout(timer);
  loading?.abort();
  const { signal } = (loading = new AbortController()), begun = Date.now();
  let pause = REFRESH_MS;
  try {
    const [data] = await Promise.all([view.load((path) => api(path, "GET", undefined, { signal }), argument), loadModels(signal)]);
    if (signal.aborted) return;
    view.draw(data);
    drawnAt = Date.now();
    // A view that is slow to load must not keep the server busy.
    pause = Math.max(pause, 5 * (drawnAt - begun));
    document.body.classList.remove("unconfirmed");
    show("offline", "");
  } catch (error) {
    if (signal.aborted) return;
    const then = drawnAt && new Date(drawnAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    document.body.classList.add("unconfirmed");
    const meanwhile = then && view.dated ? `This is as it was on ${then}.` : "New readings wait on this phone.";
    show("offline", `${error.message} ${meanwhile}${opensOffline ? "" : " Don't reload this page."}`);
  }
  if (!document.hidden) timer = setTimeout(refresh, pause);
}

function wake() {
  if (document.hidden) return camera.stop();
  document.body.classList.add("unconfirmed");
  refresh();
  outbox.retry();
}

function warnOfReloading() {
  opensOffline = false;
  $("reload-warning").hidden = Boolean(sessionStorage.warned);
}

on(window, "hashchange", route);
on(window, "changed", refresh);
on(window, "downloaded", outbox.retry);
on(window, "online", wake);
on(document, "visibilitychange", wake);
on(window, "outbox", () => {
  drawWaiting();
  view.drawOutbox?.();
});
on(window, "outdated", ({ detail: edition }) => {
  if (sessionStorage.reloadedFor === edition || outbox.items().length) return;
  sessionStorage.reloadedFor = edition;
  location.reload();
});
on($("problem"), "click", () => problem(""));
on($("reload-warning").querySelector("button"), "click", () => {
  sessionStorage.warned = true;
  $("reload-warning").hidden = true;
});
// Plain HTTP has no service worker, and a certificate that the phone doesn't trust is refused one.
if (opensOffline) navigator.serviceWorker.register("worker.js").catch(warnOfReloading);
else warnOfReloading();
history.scrollRestoration = "manual";
route();
outbox.retry();
