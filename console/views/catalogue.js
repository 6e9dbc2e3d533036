/** @import { EventType, List, Page, Screen } from "../types.js" */
import { get } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { cursorOf, pager } from "../lib/lists.js";
import { badge, heading, placeholder, verbatim } from "../lib/widgets.js";

/** @param {EventType} listed */
function entry({ name, description, example, schema, deprecated }) {
  /** @type {(label: string, value: unknown) => import("../types.js").Child} */
  const part = (label, value) =>
    value !== null &&
    el("details", {}, el("summary", {}, label), verbatim(`${label} of ${name}`, JSON.stringify(value, null, 2)));
  return el(
    "li",
    { key: name },
    el("div", { class: "title" }, el("h2", {}, el("code", {}, name)), deprecated && badge("warn", "Deprecated")),
    description && el("p", {}, description),
    part("Example", example),
    part("Schema", schema),
  );
}

/**
 * @param {Page} page
 * @returns {Promise<Screen>}
 */
export async function catalogueView(page) {
  /** @type {List<EventType>} */
  const list = await get("event-types", { cursor: cursorOf(page) });
  const advice = page.isOperator
    ? ["List them for your customers with ", el("code", {}, "hookspin event-types apply"), "."]
    : "The application has not listed its events here. An endpoint can still take all of them.";
  const body =
    list.data.length > 0
      ? el("ul", { class: "catalogue" }, list.data.map(entry))
      : placeholder("search", el("h2", {}, "No event types are listed"), advice);
  return {
    title: "Event types",
    draw: () => [
      heading("Event types", { summary: "What an endpoint can subscribe to." }),
      el("div", { class: "card" }, body),
      pager(page, list, ["Previous", "Next"]),
    ],
  };
}
