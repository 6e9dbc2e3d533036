/** @import { List, Outcome, Page, Screen, StoredEvent } from "../types.js" */
import { get } from "../lib/api.js";
import { copyButton } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { WHY_NOT } from "../lib/explain.js";
import { exactTime } from "../lib/format.js";
import { cursorOf, pager } from "../lib/lists.js";
import {
  backLink,
  badge,
  card,
  endpointName,
  facts,
  heading,
  outcome,
  placeholder,
  rowLink,
  table,
  verbatim,
} from "../lib/widgets.js";
import { deliveryBadge } from "./delivery-table.js";

/**
 * An event never changes and can be large, so a page that refreshes fetches it once.
 * @param {Page} page
 * @param {string} id
 * @returns {Promise<StoredEvent>}
 */
export async function loadEvent({ place, root }, id) {
  const event = place.event ?? (await get(`${root}/events/${encodeURIComponent(id)}`));
  place.event = event;
  return event;
}

/** @param {StoredEvent} event */
export function payloadCard({ payload }) {
  if (payload !== null) return card("Payload", verbatim("Payload", payload, "payload"), copyButton("payload"));
  return card("Payload", placeholder("lock", el("h3", {}, "Hidden from operators"), "Only the workspace can read it."));
}

/**
 * @param {Page} page
 * @param {Outcome[]} outcomes
 */
export function outcomeTable(page, outcomes) {
  if (outcomes.length === 0) return placeholder("arrow", el("h3", {}, "Not sent"), "This workspace has no endpoint.");
  /** @param {Outcome} row */
  const name = ({ subscriptionId: id, subscription, delivery, whyNot }) => {
    const href = delivery ? page.link("delivery", { id: delivery.id }) : page.link("endpoint", { id });
    const result = delivery?.lastCategory && outcome(delivery.lastCategory, delivery.lastStatus);
    return rowLink(id, href, endpointName(subscription), whyNot ? WHY_NOT[whyNot] : result);
  };
  return table(outcomes, (row) => row.subscriptionId, [
    ["Endpoint", name, "main"],
    ["Status", ({ delivery }) => (delivery ? deliveryBadge(delivery) : badge("neutral", "Not sent"))],
  ]);
}

/**
 * @param {Page} page
 * @returns {Promise<Screen>}
 */
export async function eventView(page) {
  const event = await loadEvent(page, page.query.get("id") ?? "");
  /** @type {List<Outcome>} */
  const outcomes = await get(`${page.root}/events/${event.id}/outcomes`, { cursor: cursorOf(page) });
  const details = facts([
    ["Published", exactTime(event.createdAt)],
    ["Event ID", el("code", {}, event.id)],
    ["Idempotency key", event.idempotencyKey && el("code", {}, event.idempotencyKey)],
    ["Ordering key", event.orderingKey && el("code", {}, event.orderingKey)],
  ]);
  return {
    title: "Event",
    afterSeconds: 5,
    draw: () => [
      heading(event.type, { back: backLink(page, "Events", "events"), summary: "What became of it at each endpoint." }),
      el(
        "div",
        { class: "columns" },
        card("Deliveries", [outcomeTable(page, outcomes.data), pager(page, outcomes)]),
        el("div", { class: "stack" }, payloadCard(event), card("Details", details)),
      ),
    ],
  };
}
