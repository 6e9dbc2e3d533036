/** @import { Delivery, List, Page, Parameters, Screen, Subscription } from "../types.js" */
/** @import { Tone } from "../lib/widgets.js" */
import { ApiError, get, messageOf } from "../lib/api.js";
import { field, form, input, select } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { fromLocalInput, number, relativeTime, toLocalInput } from "../lib/format.js";
import { badge, heading, outcome, pager, placeholder, rowLink, table } from "../lib/widgets.js";

/** @type {Record<Delivery["state"], [Tone, string]>} */
const STATES = {
  succeeded: ["good", "Succeeded"],
  failed: ["bad", "Failed"],
  pending: ["warn", "Pending"],
  processing: ["info", "Sending"],
  cancelled: ["neutral", "Cancelled"],
};
const FILTERS = ["state", "subscriptionId", "eventType", "eventId", "since", "until"];

/** @param {Delivery} delivery */
export function deliveryBadge({ state }) {
  return badge(...STATES[state]);
}

/**
 * @param {Page} page
 * @param {Delivery[]} deliveries
 * @param {(subscriptionId: string) => string} [nameEndpoint]
 */
export function deliveryTable(page, deliveries, nameEndpoint) {
  /** @param {Delivery} delivery */
  const name = ({ id, eventType, subscriptionId }) =>
    rowLink(id, page.link("delivery", { id }), eventType, nameEndpoint?.(subscriptionId) ?? null);
  return table(deliveries, [
    ["Event", name, "main"],
    ["Status", deliveryBadge],
    ["Last result", (row) => (row.lastCategory ? outcome(row.lastCategory, row.lastStatus) : "–"), "wide-only"],
    ["Attempts", (row) => number(row.attemptCount), "wide-only end"],
    ["Published", (row) => relativeTime(row.createdAt), "end muted"],
  ]);
}

/**
 * @param {Page} page
 * @param {Map<string, string>} urls By endpoint id.
 */
function filterForm(page, urls) {
  const { query } = page;
  const chosen = query.get("subscriptionId");
  const endpoints = new Map([["", "All endpoints"], ...urls]);
  if (chosen && !endpoints.has(chosen)) endpoints.set(chosen, chosen);
  /** @type {[string, string][]} */
  const states = Object.entries(STATES).map(([value, [, label]]) => [value, label]);
  const state = select("state", [["", "Any status"], ...states], query.get("state"));
  const endpoint = select("endpoint", [...endpoints], chosen);
  const type = input("type", { value: query.get("eventType"), placeholder: "Any type" });
  const event = input("event", { value: query.get("eventId"), placeholder: "Any event" });
  const since = input("since", { type: "datetime-local", value: toLocalInput(query.get("since")) });
  const until = input("until", { type: "datetime-local", value: toLocalInput(query.get("until")) });
  const apply = () => {
    const href = page.link("deliveries", {
      state: state.value,
      subscriptionId: endpoint.value,
      eventType: type.value.trim(),
      eventId: event.value.trim(),
      since: fromLocalInput(since.value),
      until: fromLocalInput(until.value),
    });
    if (href === location.hash) page.refresh();
    else location.assign(href);
  };
  const hasMore = Boolean(event.value || since.value || until.value);
  const more = el(
    "div",
    { class: "filter-row", hidden: !hasMore },
    field("Event ID", event),
    field("From", since),
    field("Until", until),
  );
  const toggle = el("button", { type: "button", class: "button", "aria-expanded": String(hasMore) }, "More");
  toggle.addEventListener("click", () => {
    toggle.ariaExpanded = String(!more.toggleAttribute("hidden"));
  });
  return form(
    { class: "filters", "aria-label": "Filters" },
    apply,
    el(
      "div",
      {},
      el(
        "div",
        { class: "filter-row" },
        field("Status", state),
        field("Endpoint", endpoint),
        field("Event type", type),
      ),
      more,
    ),
    el("div", { class: "actions" }, toggle, el("button", { id: "apply", class: "button" }, "Apply filters")),
  );
}

/**
 * The API bounds the work of a call, so a rare match may lie beyond several empty pages.
 * @param {Page} page
 * @param {Parameters} parameters
 * @returns {Promise<List<Delivery>>}
 */
async function search(page, parameters, callsLeft = 8) {
  const list = await get(`${page.root}/deliveries`, { ...parameters, limit: 25 });
  const goesOn = list.data.length === 0 && list.nextCursor && callsLeft > 1;
  return goesOn ? search(page, { ...parameters, cursor: list.nextCursor }, callsLeft - 1) : list;
}

/**
 * @param {Page} page
 * @returns {Promise<Screen>}
 */
export async function deliveriesView(page) {
  const filters = Object.fromEntries(FILTERS.map((name) => [name, page.query.get(name)]));
  const cursor = page.query.get("cursor");
  let advice = "Try a wider filter.";
  /** @type {[List<Delivery>, List<Subscription>]} */
  const [list, endpoints] = await Promise.all([
    search(page, { ...filters, cursor }).catch((error) => {
      // A refused filter leaves the form in place, so that it can be corrected.
      if (!(error instanceof ApiError && [400, 422].includes(error.status))) throw error;
      advice = messageOf(error);
      return { data: [], nextCursor: null };
    }),
    get(`${page.root}/subscriptions`, { limit: 250 }),
  ]);
  const urls = new Map(endpoints.data.map(({ id, url }) => [id, url]));
  const nameEndpoint = (/** @type {string} */ id) => urls.get(id) ?? (endpoints.nextCursor ? id : "Deleted endpoint");
  const clear = el("a", { class: "button", href: page.link("deliveries") }, "Clear filters");
  if (list.nextCursor) advice = "Not all have been searched yet. Choose Older to go on.";
  const title = cursor || list.nextCursor ? "No matches on this page" : "No deliveries match";
  const nothing =
    cursor || list.nextCursor || Object.values(filters).some(Boolean)
      ? placeholder("search", el("h2", {}, title), advice, clear)
      : placeholder("arrow", el("h2", {}, "No deliveries yet"), "Each event sent to an endpoint will be listed here.");
  return {
    title: "Deliveries",
    content: [
      heading("Deliveries", { summary: "Each event sent to each endpoint, newest first." }),
      filterForm(page, urls),
      el("div", { class: "card" }, list.data.length > 0 ? deliveryTable(page, list.data, nameEndpoint) : nothing),
      pager((cursor) => page.link("deliveries", { ...filters, cursor }), cursor, list.nextCursor),
    ],
    live: { afterSeconds: 10, data: list },
  };
}
