// All plants by urgency, and one plant's history.

import { chip, decisionCard, plantLink, readingCard } from "./cards.js";
import { courseChart, sparkline } from "./charts.js";
import { $, age, api, capital, count, el, finding, loadModels, models } from "./common.js";

const PAGE = 200;

export function plantRow(plant) {
  const found = finding(plant.result, models.get(plant.model)) || capital(plant.result.reason);
  return el("a.card.plant", { href: plantLink(plant.plant) },
    el("b", {}, plant.plant),
    chip(plant.result),
    el("span.quiet", {}, `${found} · ${age(plant.day)}`),
    sparkline(plant.course),
  );
}

// Long lists are shown a page at a time.
function paged(items, make, from = 0) {
  const click = () => more.replaceWith(...paged(items, make, from + PAGE));
  const more = el("div.actions", {}, el("button", { click }, "Show more"));
  return [...items.slice(from, from + PAGE).map(make), ...(items.length > from + PAGE ? [more] : [])];
}

export async function showPlants() {
  const [plants] = await Promise.all([api("plants"), loadModels()]);
  $("tally").replaceChildren(...["irrigate", "check", "wait"].map((decision) =>
    el(`div.${decision}`, {}, el("strong", {}, `${plants.filter((plant) => plant.result.decision === decision).length}`), capital(decision)),
  ));
  const list = () => {
    const found = plants.filter((plant) => plant.plant.toLowerCase().includes($("search").value.trim().toLowerCase()));
    const none = el("div.card", {}, plants.length ? "No plant has that name." : "No readings yet. Take the first under Measure.");
    $("plant-list").replaceChildren(...(found.length ? paged(found, plantRow) : [none]));
  };
  $("search").oninput = list;
  list();
  const link = (path, text) => el("a.button", { href: `api/export/${path}`, download: "" }, text);
  $("exports").replaceChildren(
    link("plants.csv", "Plants (CSV)"),
    link("readings.csv", "Readings (CSV)"),
    ...[...models.values()].filter((model) => model.labelled).map((model) =>
      link(`labelled?model=${model.id}`, `${count(model.labelled, "measured label")} for adapting ${model.name}`),
    ),
  );
}

export async function showPlant(name) {
  const query = `plant=${encodeURIComponent(name)}`;
  $("plant-view").replaceChildren();
  const [[plant], readings] = await Promise.all([api(`plants?${query}`), api(`readings?${query}`), loadModels()]);
  if (!plant) return location.replace("#plants");
  $("plant-view").replaceChildren(
    decisionCard(plant),
    el("div.card", { hidden: !models.get(plant.model).line }, el("h2", {}, "Chance that it needs water"), courseChart(plant.course)),
    ...paged(readings, (reading) => readingCard(reading, false, () => showPlant(name))),
  );
}
