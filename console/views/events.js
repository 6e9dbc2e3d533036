/** @import { Page, Screen, StoredEvent } from "../types.js" */
import { fieldsOf } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { relativeTime } from "../lib/format.js";
import { history, pager } from "../lib/lists.js";
import { heading, placeholder, rowLink, table } from "../lib/widgets.js";
import { filterForm, filtersOf, isId } from "./filters.js";

/**
 * @param {Page} page
 * @returns {Promise<Screen>}
 */
export async function eventsView(page) {
  const { type, find } = filtersOf(page, ["type", "find"]);
  // Customers cannot search by key, so what is not an ID finds nothing.
  const list =
    find && !page.isOperator
      ? { data: [], nextCursor: null, showNew: null }
      : await history(page, `${page.root}/events`, { type, idempotencyKey: find });
  /** @type {StoredEvent[]} */
  const events = list.data;
  const { draft } = page.place;
  Object.assign(draft, { type, find, ...draft });
  const { text } = fieldsOf(draft);
  const address = () => {
    const find = draft.find?.trim() ?? "";
    return isId(find) ? page.link("event", { id: find }) : page.link("events", { type: draft.type?.trim(), find });
  };
  const body = table(events, (event) => event.id, [
    [
      "Event",
      ({ id, type, idempotencyKey }) => rowLink(id, page.link("event", { id }), type, idempotencyKey ?? id),
      "main",
    ],
    ["Published", (event) => relativeTime(event.createdAt), "end muted"],
  ]);
  const nothing =
    type || find
      ? placeholder("search", el("h2", {}, "No events match"), "Check the spelling. An ID must be given whole.")
      : placeholder(
          "arrow",
          el("h2", {}, "No events yet"),
          "Each event will be listed here, whether or not it is sent.",
        );
  return {
    title: "Events",
    afterSeconds: 10,
    draw: () => [
      heading("Events", { summary: "All that was published, newest first.", actions: list.showNew }),
      filterForm(
        page,
        address,
        el(
          "div",
          { class: "filter-row" },
          text("type", "Event type", { placeholder: "Any type" }),
          text("find", page.isOperator ? "Event ID or idempotency key" : "Event ID", { placeholder: "Any event" }),
        ),
      ),
      el("div", { class: "card" }, events.length > 0 ? body : nothing),
      pager(page, list),
    ],
  };
}
