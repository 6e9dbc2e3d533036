/** @import { Delivery, Page } from "../types.js" */
/** @import { Tone } from "../lib/widgets.js" */
import { number, relativeTime } from "../lib/format.js";
import { badge, endpointName, outcome, rowLink, table } from "../lib/widgets.js";

/** @type {Record<Delivery["state"], [Tone, string]>} */
export const STATES = {
  succeeded: ["good", "Succeeded"],
  failed: ["bad", "Failed"],
  pending: ["neutral", "Pending"],
  processing: ["info", "Sending"],
  cancelled: ["neutral", "Cancelled"],
};

/** @param {Delivery} delivery */
export function deliveryBadge({ state, lastCategory, replayCount }) {
  const hasFailed = lastCategory !== null && lastCategory !== "success" && replayCount === 0;
  return state === "pending" && hasFailed ? badge("warn", "Retrying") : badge(...STATES[state]);
}

/**
 * @param {Page} page
 * @param {Delivery[]} deliveries
 */
export function deliveryTable(page, deliveries, namesEndpoints = false) {
  /** @param {Delivery} delivery */
  const name = ({ id, eventType, subscription }) =>
    rowLink(id, page.link("delivery", { id }), eventType, namesEndpoints && endpointName(subscription));
  return table(deliveries, (row) => row.id, [
    ["Event", name, "main"],
    ["Status", deliveryBadge],
    ["Last result", (row) => (row.lastCategory ? outcome(row.lastCategory, row.lastStatus) : "–"), "wide-only"],
    ["Attempts", (row) => number(row.attemptCount), "wide-only end"],
    ["Published", (row) => relativeTime(row.createdAt), "end muted below"],
  ]);
}
