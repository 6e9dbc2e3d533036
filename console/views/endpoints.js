/** @import { List, Page, Screen, Subscription } from "../types.js" */
import { get } from "../lib/api.js";
import { button } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { relativeTime } from "../lib/format.js";
import { badge, heading, pager, placeholder, rowLink, table } from "../lib/widgets.js";
import { addEndpoint } from "./endpoint-actions.js";

/** @param {Page} page */
export function canManage({ caller }) {
  return caller.kind === "workspace" && caller.access === "manage";
}

/** @param {Pick<Subscription, "state" | "failingSince">} endpoint */
export function endpointBadge({ state, failingSince }) {
  if (state === "disabled") return badge("bad", "Disabled");
  if (state === "paused") return badge("neutral", "Paused");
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
  const cursor = page.query.get("cursor");
  /** @type {List<Subscription>} */
  const list = await get(`${page.root}/subscriptions`, { cursor });
  const isEmpty = list.data.length === 0;
  const add =
    canManage(page) && button("Add endpoint", () => addEndpoint(page), { id: "add", style: "primary", symbol: "plus" });
  const advice = add
    ? "Add the URL of your server, and each event will be sent to it as a signed POST request."
    : "Endpoints appear here once someone who manages this workspace adds one.";
  const body = isEmpty
    ? placeholder("arrow", el("h2", {}, "No endpoints yet"), advice, add)
    : table(list.data, [
        [
          "Endpoint",
          ({ id, url, description }) => rowLink(id, page.link("endpoint", { id }), url, description),
          "main",
        ],
        ["Events", (endpoint) => eventTypeChips(endpoint, 2), "wide-only"],
        ["Status", endpointBadge],
        ["Added", (endpoint) => relativeTime(endpoint.createdAt), "wide-only end muted"],
      ]);
  return {
    title: "Endpoints",
    content: [
      heading("Endpoints", { summary: "The URLs that receive events.", actions: !isEmpty && add }),
      el("div", { class: "card" }, body),
      pager((cursor) => page.link("endpoints", { cursor }), cursor, list.nextCursor),
    ],
    live: { afterSeconds: 15, data: list },
  };
}
