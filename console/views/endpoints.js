/** @import { List, Page, Screen, Subscription } from "../types.js" */
import { addEndpoint } from "../dialogs/endpoint-form.js";
import { get } from "../lib/api.js";
import { button } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { relativeTime } from "../lib/format.js";
import { cursorOf, pager } from "../lib/lists.js";
import { badge, endpointName, heading, placeholder, rowLink, table } from "../lib/widgets.js";

/** @param {Pick<Subscription, "state" | "failingSince"> & Partial<Subscription>} endpoint */
export function endpointBadge({ state, failingSince, requireVerification, verifiedAt }) {
  if (state === "disabled") return badge("bad", "Disabled");
  if (state === "paused") return badge("neutral", "Paused");
  if (requireVerification && !verifiedAt) return badge("warn", "Not verified");
  return failingSince ? badge("warn", "Failing") : badge("good", "Active");
}

/**
 * @param {Subscription} endpoint
 * @param {number} most
 */
export function eventTypeChips({ eventTypes }, most = Number.POSITIVE_INFINITY) {
  if (!eventTypes) return "All events";
  const chips = eventTypes.slice(0, most).map((type) => el("code", { class: "chip" }, type));
  const rest = eventTypes.length - most;
  return el("span", { class: "chips" }, chips, rest > 0 && `+${rest}`);
}

/**
 * @param {Page} page
 * @returns {Promise<Screen>}
 */
export async function endpointsView(page) {
  /** @type {List<Subscription>} */
  const list = await get(`${page.root}/subscriptions`, { cursor: cursorOf(page) });
  const isEmpty = list.data.length === 0;
  const add = () =>
    page.canManage && button("Add endpoint", () => addEndpoint(page), { id: "add", style: "primary", symbol: "plus" });
  const advice = page.canManage
    ? "Add the URL of your server, and each event will be sent to it as a signed POST request."
    : "Endpoints appear here once someone who manages this workspace adds one.";
  /** @param {Subscription} row */
  const name = (row) =>
    rowLink(row.id, page.link("endpoint", { id: row.id }), endpointName(row), row.description && (row.url ?? "Pulled"));
  const rows = table(list.data, (row) => row.id, [
    ["Endpoint", name, "main"],
    ["Events", (endpoint) => eventTypeChips(endpoint, 2), "wide-only"],
    ["Status", endpointBadge],
    ["Added", (endpoint) => relativeTime(endpoint.createdAt), "wide-only end muted"],
  ]);
  return {
    title: "Endpoints",
    afterSeconds: 15,
    draw: () => [
      heading("Endpoints", { summary: "The URLs that receive events.", actions: !isEmpty && add() }),
      el(
        "div",
        { class: "card" },
        isEmpty ? placeholder("arrow", el("h2", {}, "No endpoints yet"), advice, add()) : rows,
      ),
      pager(page, list),
    ],
  };
}
