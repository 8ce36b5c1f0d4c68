// What waits in the outbox: its count on every view, and each item to correct or remove.

import { $, count, done, el, fill, inUse, show, shortDate } from "./common.js";
import * as outbox from "./outbox.js";

const MAX_SHOWN = 100;
const ASKS = {
  by: () => el("label", {}, "The column that names the plants", el("input", { name: "by" })),
  day: () => el("label", {}, "The column that holds the day", el("input", { name: "day" })),
  date_order: () => el("label", {}, "Dates are written",
    el("select", { name: "date_order" }, Object.entries({ dmy: "Day first", mdy: "Month first", ymd: "Year first" }).map(([value, text]) => el("option", { value }, text))),
  ),
  in_year: () => el("label", {}, "The year of its dates", el("input", { name: "in_year", type: "number", min: 1900, max: 2199 })),
};

export function drawWaiting() {
  const items = outbox.items(), refused = items.filter((item) => item.refusal).length, waiting = items.length - refused;
  const parts = [waiting && `${waiting} waiting to be sent`, refused && `${count(refused, "file")} not saved`];
  show("waiting", parts.filter(Boolean).join(" · "));
}

function picture(file) {
  const src = URL.createObjectURL(file);
  return el("img", { src, alt: "", load: () => URL.revokeObjectURL(src), error: ({ target }) => target.remove() });
}

function card(item) {
  const { fields, file, refusal } = item, time = fields.taken ?? fields.queued;
  const submit = async ({ target }) => {
    await outbox.correct(item, Object.fromEntries(new FormData(target)));
    done("Changed.");
  };
  const click = () => confirm(`Remove ${file.name}? It won't be saved.`) && outbox.remove(item);
  const option = (model) => el("option", { value: model.id, selected: model.id === fields.model }, model.name);
  return el("details.card.reading.unsent", { open: Boolean(refusal) },
    el("summary", {},
      file.type.startsWith("image/") && picture(file),
      el("div", {},
        el("b", {}, `${refusal ? "Not saved" : "Waiting"}: ${fields.plant || file.name}`),
        el("div.quiet", {}, `${shortDate(time)}, ${time.slice(11, 16)} · ${file.name}`),
      ),
    ),
    refusal && el("p.notice", { role: "alert" }, refusal),
    el("form", { submit },
      el("label", {}, "Its plant", el("input", { name: "plant", value: fields.plant, maxlength: 100 })),
      (inUse().length > 1 || (refusal && !inUse().some(({ id }) => id === fields.model))) && el("label", {}, "Its model", el("select", { name: "model" }, inUse().map(option))),
      (item.asks ?? []).map((name) => ASKS[name]()),
      el("div.actions", {}, el("button", {}, refusal ? "Send again" : "Correct"), el("button", { type: "button", click }, "Remove")),
    ),
  );
}

export const waitingParts = (items) => items.slice(0, MAX_SHOWN).map((item) => [[item.key, item.refusal], () => card(item)]);

function draw() {
  const items = outbox.items();
  const state = !items.length ? "Everything has been sent." : items.every((item) => item.refusal) ? "The server refused these. Correct or remove each."
    : `${outbox.trouble} These are kept on this phone, and are sent by themselves while this page is open.`;
  fill($("outbox-view"), [state, () => el("div.card", {}, el("h1", {}, "Outbox"), el("p", {}, state))], ...waitingParts(items));
}

export const outboxView = { load: async () => ({}), draw, drawOutbox: draw };
