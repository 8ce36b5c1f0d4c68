// What each model is good for, and where it starts to irrigate.

import { problemWith } from "./cards.js";
import { $, api, capital, className, el, loadModels, models, problem, words } from "./common.js";

function lineFields({ target, line, ranked }, name) {
  if (target.kind === "value") {
    const above = line?.above != null;
    return el("div.fields", {},
      el("label", {}, `Irrigate if ${words(target.column)} is`,
        el("select", { name: "side" }, el("option", { value: "below" }, "at or below"), el("option", { value: "above", selected: above }, "at or above")),
      ),
      el("label", {}, "this value", el("input", { name: "value", type: "number", step: "any", required: "", value: line?.below ?? line?.above })),
    );
  }
  if (ranked) {
    const option = (each) => el("option", { value: each, selected: each === line?.classes[0] }, name(each));
    return el("label", {}, "Irrigate from",
      el("select", { name: "classes", required: "" }, !line && el("option", { value: "" }, "Choose"), target.classes.slice(1).map(option)),
    );
  }
  const box = (each) => el("input", { type: "checkbox", name: "classes", value: each, checked: line?.classes.includes(each) });
  return [el("label", {}, "Irrigate at"), target.classes.map((each) => el("label.tick", {}, box(each), name(each)))];
}

function card(model, saved) {
  const submit = async (event) => {
    event.preventDefault();
    const data = new FormData(event.target);
    const line = data.has("side") ? { [data.get("side")]: Number(data.get("value")) } : { classes: data.getAll("classes") };
    await api(`models/${model.id}/line`, "PUT", line);
    problem("");
    await showModels(model.id);
  };
  return el("div.card", {},
    el("h1", {}, model.name),
    el("p", {}, model.scope),
    model.no_skill && el("p.notice", {}, problemWith(model)),
    el("form", { submit },
      el("p", {}, lineFields(model, (each) => capital(className(model, each)))),
      el("div.actions", {}, el("button", {}, "Save")),
      el("p.quiet", { role: "status" }, saved && "Saved. Past readings follow it too."),
    ),
    el("p", {}, el("b", {}, "How far to trust it")),
    model.doubts.map((text) => el("p.notice", {}, text)),
    el("ul.quiet", {}, [...model.verdict, model.caveat].map((text) => el("li", {}, text))),
  );
}

export async function showModels(saved) {
  await loadModels();
  const served = [...models.values()].filter((model) => model.served);
  $("model-view").replaceChildren(...served.map((model) => card(model, model.id === saved)));
}
