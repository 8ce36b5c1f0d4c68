// Today's list, and one plant's history.

import { api, localTime, query, utcOffsetMinutes } from "./api.js";
import { decisionPart, plantLink, plantPart } from "./cards.js";
import { courseChart } from "./charts.js";
import { $, capital, changed, count, el, fill, inUse, models, noon, on, plantName, save } from "./common.js";
import { nameForm, readingPart } from "./reading.js";
import { wateredTick } from "./reference.js";

const PAGE = 50;
// How many plants, and how many of one plant's readings, are shown.
const limits = { plants: PAGE, readings: PAGE };
let listDrawnAt;

const note = (text) => [text, () => el("div.card", {}, text)];

function morePart(of) {
  const click = () => {
    limits[of] += PAGE;
    changed();
  };
  return ["more", () => el("div.actions.between", {}, el("button", { click }, "Show more"))];
}

function exportLinks() {
  const link = (path, text, fields) => el("a.button", { href: `api/export/${path}?${query({ ...fields, utc_offset: utcOffsetMinutes() })}`, download: "" }, text);
  const labelled = new Map([...models.values(), ...inUse()].filter((model) => model.labelled).map((model) => [model.family, model]));
  const links = () => el("div.actions", {},
    ["plants", "readings"].map((name) => [link(`${name}.xlsx`, `${capital(name)} (Excel)`), link(`${name}.csv`, `${capital(name)} (CSV)`)]),
    [...labelled.values()].map((model) => link("labelled", `${count(model.labelled, "measured label")} of ${model.name}`, { model: model.id })),
  );
  return [[utcOffsetMinutes(), [...labelled.values()].map((model) => [model.id, model.labelled])], links];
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
    more && morePart("plants"),
  );
  fill($("exports"), exportLinks());
}

export const plantsView = {
  dated: true,
  load: (get) => get(`today?${query({ search: $("search").value, limit: limits.plants })}`),
  // The last list is kept for the orchard, but not beyond its day. This gives back the time of what it drew.
  draw(today, isBack) {
    if (today) listDrawnAt = Date.now();
    if (today && !$("search").value && limits.plants === PAGE) localStorage.today = JSON.stringify({ today, at: listDrawnAt });
    if (today) return drawList(today);
    if (isBack && listDrawnAt) return listDrawnAt;
    [limits.plants, $("search").value] = [PAGE, ""];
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

const wateredCard = ({ plant, always }) => el("div.card.slim", {}, wateredTick("This plant is always kept well watered", always, "watered-plants", { plant }));

export const plantView = {
  dated: true,
  load: (get, plant) => Promise.all([get(`plants?${query({ plant })}`), get(`readings?${query({ plant, limit: limits.readings + 1 })}`)]),
  draw(data) {
    if (!data) {
      limits.readings = PAGE;
      return fill($("plant-view"));
    }
    const [[plant], readings] = data;
    if (!plant) return fill($("plant-view"), note("This plant has no readings."));
    const chart = () => el("div.card", {}, el("h2", {}, "Chance that it needs water"), courseChart(plant.course));
    fill($("plant-view"),
      decisionPart(plant),
      models.get(plant.model).takes_reference && [{ plant: plant.plant, always: plant.watered }, wateredCard],
      plant.course.some(({ result }) => result.urgency !== null) && [plant.course, chart],
      ...readings.slice(0, limits.readings).map((reading) => readingPart(reading)),
      readings.length > limits.readings && morePart("readings"),
      [{ plant: plant.plant }, renameCard],
    );
  },
};
