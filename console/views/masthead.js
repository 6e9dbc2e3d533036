/** @import { Page } from "../types.js" */
import { form, input } from "../lib/controls.js";
import { el, icon } from "../lib/dom.js";
import { badge } from "../lib/widgets.js";

/** @param {Page} page */
function workspaceFinder(page) {
  const label = "Open a workspace";
  const name = input("workspace", { "aria-label": label, placeholder: label, value: page.workspace, required: true });
  const open = () => location.assign(page.link("endpoints", { workspace: name.value.trim() }));
  return form({ role: "search", class: "finder" }, open, icon("search"), name);
}

/** @param {Page} page */
export function masthead(page) {
  const isOperator = page.caller.kind === "operator";
  const section = page.query.get("view")?.startsWith("deliver") ? "Deliveries" : "Endpoints";
  const current = page.workspace ? section : "Overview";
  /** @type {(label: string, href: string) => HTMLElement} */
  const tab = (label, href) =>
    el("a", { id: `tab-${label}`, href, "aria-current": label === current && "page" }, el("span", {}, label));
  return el(
    "div",
    {},
    // Customers see no product name, since the portal is part of someone else's application.
    el("span", { class: "brand" }, isOperator ? [el("span", { class: "logo" }), "Hookspin"] : "Webhooks"),
    el(
      "nav",
      { "aria-label": "Sections" },
      isOperator && tab("Overview", "#"),
      page.workspace && [tab("Endpoints", page.link("endpoints")), tab("Deliveries", page.link("deliveries"))],
    ),
    isOperator ? workspaceFinder(page) : page.caller.access === "read" && badge("neutral", "Read only"),
  );
}
