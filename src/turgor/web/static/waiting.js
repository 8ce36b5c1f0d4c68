// What waits in the outbox or could not be used: its count on every view, and each item to correct or remove.

import { $, count, done, el, fill, inUse, sentence, show, shortDate } from "./common.js";
import * as outbox from "./outbox.js";
import { forget, unusable } from "./unusable.js";

const MAX_SHOWN = 100;
const ASKS = {
  by: (value) => el("label", {}, "The column that names the plants", el("input", { name: "by", value })),
  day: (value) => el("label", {}, "The column that holds the day", el("input", { name: "day", value })),
  date_order: (given) => el("label", {}, "Dates are written",
    el("select", { name: "date_order" }, Object.entries({ dmy: "Day first", mdy: "Month first", ymd: "Year first" }).map(([value, text]) => el("option", { value, selected: value === given }, text))),
  ),
  in_year: (value) => el("label", {}, "The year of its dates", el("input", { name: "in_year", type: "number", min: 1900, max: 2199, value })),
};

// Its value is the column's position, since a column may have any name.
function plantColumnField(columns) {
  return el("label", {}, "Which column names the plants?",
    el("select", { name: "column", required: "" },
      el("option", { value: "" }, "Choose"),
      columns.map((name, at) => el("option", { value: at }, name)),
      el("option", { value: "none" }, "None: every row is of the one plant below"),
    ),
  );
}

export function drawWaiting() {
  const items = outbox.items(), refused = items.filter((item) => item.refusal).length, notes = unusable();
  const early = items.filter((item) => !item.refusal && outbox.awaitsDownload(item)).length, waiting = items.length - refused - early;
  const parts = [
    waiting && `${waiting} waiting to be sent`,
    early && `${early} waiting for the download`,
    refused && `${count(refused, "file")} not saved`,
    notes.length && `Not usable: ${notes.length === 1 ? notes[0].plant || notes[0].file : count(notes.length, "reading")}`,
  ];
  show("waiting", parts.filter(Boolean).join(" · "));
}

function unusableCard({ key, plant, file, reason }) {
  return el("div.card", {},
    el("b", {}, `Not usable: ${plant || file}`),
    el("p", {}, sentence(reason)),
    el("div.actions", {},
      plant && el("button", { click: () => dispatchEvent(new CustomEvent("measure-again", { detail: plant })) }, "Measure it again"),
      el("button", { click: () => forget((note) => note.key === key) }, "Dismiss"),
    ),
  );
}

function picture(file) {
  const src = URL.createObjectURL(file);
  return el("img", { src, alt: "", load: () => URL.revokeObjectURL(src), error: ({ target }) => target.remove() });
}

function card(item) {
  const { fields, file, refusal } = item, time = fields.taken ?? fields.queued;
  const columns = item.answer?.code === "which_plant_column" && item.answer.columns;
  // An earlier answer stays on the form, since it is sent again and may be the mistake.
  const asked = Object.keys(ASKS).filter((name) => (name !== "by" || !columns) && (fields[name] || item.answer?.fields?.includes(name)));
  const submit = async ({ target }) => {
    const { column, ...corrected } = Object.fromEntries(new FormData(target));
    if (columns) Object.assign(corrected, { by: columns[column] ?? "", one_plant: column === "none" });
    await outbox.correct(item, corrected);
    done("Changed.");
  };
  const click = () => confirm(`Remove ${file.name}? It won't be saved.`) && outbox.remove(item);
  const option = (model) => el("option", { value: model.id, selected: model.id === fields.model }, model.name);
  const served = inUse().some(({ id }) => id === fields.model), otherModels = served ? inUse().length > 1 : refusal;
  return el("details.card.reading.unsent", { open: Boolean(refusal) },
    el("summary", {},
      file.type.startsWith("image/") && picture(file),
      el("div", {},
        el("b", {}, `${refusal ? "Not saved" : "Waiting"}: ${(!columns && fields.plant) || file.name}`),
        el("div.quiet", {}, `${shortDate(time)}, ${time.slice(11, 16)} · ${file.name}`),
      ),
    ),
    refusal && el("p.notice", { role: "alert" }, columns ? "This table has several rows, and it isn't clear which plant each is of." : refusal),
    el("form", { submit },
      columns && plantColumnField(columns),
      el("label", {}, "Its plant", el("input", { name: "plant", value: fields.plant, maxlength: 100 })),
      otherModels && el("label", {}, "Its model", el("select", { name: "model" }, inUse().map(option))),
      asked.map((name) => ASKS[name](fields[name])),
      el("div.actions", {}, el("button", {}, refusal ? "Send again" : "Correct"), el("button", { type: "button", click }, "Remove")),
    ),
  );
}

export const waitingParts = (items) => items.slice(0, MAX_SHOWN).map((item) => [[item.key, item.refusal], () => card(item)]);

function stateOf(items) {
  if (!items.length) return "Everything has been sent.";
  if (items.every((item) => item.refusal)) return "The server refused these. Correct or remove each.";
  return `${outbox.trouble} These are kept on this phone, and are sent by themselves while this page is open.`;
}

function draw() {
  const items = outbox.items();
  const state = stateOf(items);
  fill($("outbox-view"), [state, () => el("div.card", {}, el("h1", {}, "Outbox"), el("p", {}, state))], ...unusable().map((note) => [note, unusableCard]), ...waitingParts(items));
}

export const outboxView = { load: async () => ({}), draw, drawOutbox: draw };
