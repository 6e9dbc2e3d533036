/** @import { List, Outcome, Page, Parameters, Screen, Subscription } from "../types.js" */
import { find, get } from "../lib/api.js";
import { fieldsOf } from "../lib/controls.js";
import { el, redraw } from "../lib/dom.js";
import { fromLocalInput, toLocalInput } from "../lib/format.js";
import { cursorOf, history, pager } from "../lib/lists.js";
import { card, endpointName, heading, notice, placeholder } from "../lib/widgets.js";
import { deliveryTable, STATES } from "./delivery-table.js";
import { outcomeTable } from "./event.js";
import { filterForm, filtersOf, isId } from "./filters.js";

/** @type {[string, string][]} */
const STATUSES = [
  ["", "Any status"],
  ["failing", "Failing now, being retried"],
  ...Object.entries(STATES).map(([value, [, label]]) => /** @type {[string, string]} */ ([value, label])),
];

/**
 * @param {Page} page
 * @param {Subscription[]} endpoints
 */
function filters(page, endpoints) {
  const { draft } = page.place;
  const names = new Map([["", "All endpoints"]]);
  for (const endpoint of endpoints) names.set(endpoint.id, endpointName(endpoint));
  if (draft.subscriptionId && !names.has(draft.subscriptionId)) names.set(draft.subscriptionId, draft.subscriptionId);
  const { text, choice } = fieldsOf(draft);
  const address = () =>
    page.link("deliveries", {
      state: draft.state,
      subscriptionId: draft.subscriptionId,
      eventType: draft.eventType?.trim(),
      eventId: draft.eventId?.trim(),
      since: fromLocalInput(draft.since),
      until: fromLocalInput(draft.until),
    });
  const onClick = () => {
    draft.hasMore = !draft.hasMore;
    redraw();
  };
  return filterForm(
    page,
    address,
    [
      el(
        "div",
        { class: "filter-row" },
        choice("state", "Status", STATUSES),
        choice("subscriptionId", "Endpoint", [...names]),
        text("eventType", "Event type", { placeholder: "Any type" }),
      ),
      el(
        "div",
        { class: "filter-row", hidden: !draft.hasMore },
        text("eventId", "Event ID", { placeholder: "Any event" }),
        text("since", "From", { type: "datetime-local" }),
        text("until", "Until", { type: "datetime-local" }),
      ),
    ],
    el("button", { type: "button", class: "button", "aria-expanded": String(draft.hasMore), onClick }, "More"),
  );
}

/**
 * @param {Page} page
 * @param {Parameters} given
 * @param {List<unknown>} list
 */
function nothing(page, given, { nextCursor }) {
  if (!nextCursor && !cursorOf(page) && !Object.values(given).some(Boolean)) {
    return placeholder(
      "arrow",
      el("h2", {}, "No deliveries yet"),
      "Each event sent to an endpoint will be listed here.",
    );
  }
  const clear = el("a", { class: "button", href: page.link("deliveries") }, "Clear filters");
  if (given.eventId) {
    const advice = isId(String(given.eventId))
      ? "It may be another workspace's, or so old that it is no longer kept."
      : "An event ID has 36 characters, as in a request's webhook-id header.";
    return placeholder("search", el("h2", {}, "No event has this ID"), advice, clear);
  }
  const advice = nextCursor ? "Not all have been searched yet. Choose Older to go on." : "Try a wider filter.";
  return placeholder(
    "search",
    el("h2", {}, nextCursor ? "No matches on this page" : "No deliveries match"),
    advice,
    clear,
  );
}

/**
 * @param {Page} page
 * @returns {Promise<Screen>}
 */
export async function deliveriesView(page) {
  const given = filtersOf(page, ["state", "subscriptionId", "eventType", "eventId", "since", "until"]);
  const { state, eventId } = given;
  const path = `${page.root}/deliveries`;
  const failing = { ...given, state: null, failing: "true" };
  const isValid = !eventId || isId(String(eventId));
  const none = { data: [], nextCursor: null, showNew: null };
  /** @type {[Awaited<ReturnType<history>>, List<Subscription>, List<unknown>]} */
  const [list, endpoints, retrying] = await Promise.all([
    isValid ? history(page, path, state === "failing" ? failing : given) : none,
    get(`${page.root}/subscriptions`, { limit: 250 }),
    isValid && state === "failed" ? get(path, { ...failing, limit: 1 }) : none,
  ]);
  const isEmpty = list.data.length === 0;
  /** @type {List<Outcome> | null} */
  const outcomes = eventId && isValid && isEmpty ? await find(`${page.root}/events/${eventId}/outcomes`) : null;

  const { draft } = page.place;
  const [since, until] = [given.since, given.until].map((time) => toLocalInput(time ?? null));
  Object.assign(draft, { ...given, since, until, hasMore: Boolean(eventId || since || until), ...draft });
  const showFailing = el(
    "a",
    { class: "button", href: page.link("deliveries", { ...given, state: "failing" }) },
    "Show them",
  );
  const toEvent = el("a", { href: page.link("event", { id: eventId }) }, "Open the event");
  const rows = isEmpty ? nothing(page, given, list) : deliveryTable(page, list.data, true);
  return {
    title: "Deliveries",
    afterSeconds: 10,
    draw: () => [
      heading("Deliveries", { summary: "Each event sent to each endpoint, newest first.", actions: list.showNew }),
      filters(page, endpoints.data),
      retrying.data.length > 0 &&
        notice(
          "warn",
          "Some deliveries are failing now",
          "They count as failed only once their retries are over.",
          showFailing,
        ),
      outcomes
        ? card("This event has no such delivery", outcomeTable(page, outcomes.data), toEvent)
        : el("div", { class: "card" }, rows),
      pager(page, list),
    ],
  };
}
