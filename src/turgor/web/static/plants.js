// Today's list, and one plant's history.

import { api, localTime, query } from "./api.js";
import { decisionPart, nameForm, plantLink, plantPart, readingPart } from "./cards.js";
import { courseChart } from "./charts.js";
import { $, capital, changed, count, el, fill, inUse, models, noon, on, plantName, save } from "./common.js";

const PAGE = 50;
let limit = PAGE;

const note = (text) => [text, () => el("div.card", {}, text)];

function more() {
  limit += PAGE;
  changed();
}

const morePart = ["more", () => el("div.actions.between", {}, el("button", { click: more }, "Show more"))];

function exportLinks() {
  const link = (path, text) => el("a.button", { href: `api/export/${path}`, download: "" }, text);
  const labelled = new Map([...models.values(), ...inUse()].filter((model) => model.labelled).map((model) => [model.family, model]));
  const links = () => el("div.actions", {},
    ["plants", "readings"].map((name) => [link(`${name}.xlsx`, `${capital(name)} (Excel)`), link(`${name}.csv`, `${capital(name)} (CSV)`)]),
    [...labelled.values()].map((model) => link(`labelled?model=${model.id}`, `${count(model.labelled, "measured label")} of ${model.name}`)),
  );
  return [[...labelled.values()].map((model) => [model.id, model.labelled]), links];
}

function drawList({ counts, plants, more }) {
  const tile = (name) => [[name, counts[name]], () => el(`div.${name}`, {}, el("strong", {}, `${counts[name]}`), capital(name))];
  const old = plants.filter((plant) => plant.measure_again);
  const heading = () => el("h2.apart", {}, `Measure again (${counts.measure_again})`, el("div.quiet", {}, "Not read today or yesterday."));
  fill($("tally"), ...["irrigate", "check", "wait"].map(tile));
  fill($("plant-list"),
    ...plants.filter((plant) => !plant.measure_again).map(plantPart),
    old.length > 0 && [counts.measure_again, heading],
    ...old.map(plantPart),
    !plants.length && note($("search").value ? "No plant has that name." : "No readings yet. Take the first under Measure."),
    more && morePart,
  );
  fill($("exports"), exportLinks());
}

export const plantsView = {
  dated: true,
  load: (get) => get(`today?${query({ search: $("search").value, limit })}`),
  // The last list is kept for the orchard, but not beyond its day. This gives back the time of what it drew.
  draw(today) {
    if (today && !$("search").value && limit === PAGE) localStorage.today = JSON.stringify({ today, at: Date.now() });
    if (today) return drawList(today);
    [limit, $("search").value] = [PAGE, ""];
    const kept = JSON.parse(localStorage.today ?? "null");
    const usable = kept && kept.at > noon(localTime()).setHours(0) && kept.today.plants.every((plant) => models.has(plant.model));
    if (usable) drawList(kept.today);
    else for (const id of ["tally", "plant-list"]) fill($(id));
    return usable && kept.at;
  },
};

on($("search"), "input", changed);

function renameCard({ plant }) {
  const rename = async (name) => {
    const [other] = await api(`plants?${query({ plant: name })}`), from = location.hash;
    if (other && other.plant !== plant && !confirm(`There is a plant called ${other.plant}. Merge ${plantName(plant)} into it?`)) return;
    const renamed = await save(`plants?${query({ plant })}`, "PATCH", { name });
    if (location.hash === from) location.replace(plantLink(renamed.plant));
  };
  return el("div.card", {}, nameForm("Rename it, or merge it into another plant", "Rename", plant, rename));
}

export const plantView = {
  dated: true,
  load: (get, plant) => Promise.all([get(`plants?${query({ plant })}`), get(`readings?${query({ plant, limit: limit + 1 })}`)]),
  draw(data) {
    if (!data) {
      limit = PAGE;
      return fill($("plant-view"));
    }
    const [[plant], readings] = data;
    if (!plant) return fill($("plant-view"), note("This plant has no readings."));
    const chart = () => el("div.card", {}, el("h2", {}, "Chance that it needs water"), courseChart(plant.course));
    fill($("plant-view"),
      decisionPart(plant),
      plant.course.some(({ result }) => result.urgency !== null) && [plant.course, chart],
      ...readings.slice(0, limit).map((reading) => readingPart(reading)),
      readings.length > limit && morePart,
      [{ plant: plant.plant }, renameCard],
    );
  },
};
