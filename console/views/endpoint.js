/** @import { Child, Delivery, List, Page, Screen, Subscription } from "../types.js" */
import { get } from "../lib/api.js";
import { button } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { count, exactSpan, exactTime, number, relativeTime } from "../lib/format.js";
import { card, facts, heading, notice, placeholder } from "../lib/widgets.js";
import { deliveryTable } from "./deliveries.js";
import { endpointActions } from "./endpoint-actions.js";
import { canManage, endpointBadge, eventTypeChips } from "./endpoints.js";

const DISABLED_BECAUSE = {
  requested: "Disabled on request",
  gone: "Disabled because the server answered 410 Gone",
  failing: "Disabled after days of nothing but failures",
};

/** @param {Subscription} endpoint */
function condition({ state, disabledReason, failingSince, nextProbeAt, restingUntil }) {
  if (disabledReason) {
    const advice = "Nothing is sent to it. Once it works again, enable it and recover the events that it missed.";
    return notice("bad", DISABLED_BECAUSE[disabledReason], advice);
  }
  if (state === "paused") return notice("neutral", "Paused", "New events wait, and are sent when it is resumed.");
  if (restingUntil && !nextProbeAt) {
    return notice("warn", "It asked for a slower pace", ["Sending goes on ", relativeTime(restingUntil), "."]);
  }
  if (!failingSince) return null;
  return notice(
    "warn",
    ["Failing since ", exactTime(failingSince)],
    nextProbeAt
      ? ["Deliveries are held until it answers again. The next check is due ", relativeTime(nextProbeAt), "."]
      : "Open a delivery below to see what went wrong.",
  );
}

/** @param {Subscription} endpoint */
function settings(endpoint) {
  const { retrySchedule, rateLimit, maxInFlight, timeoutSeconds, batch } = endpoint;
  const waits = retrySchedule?.map(exactSpan).join(", ");
  return facts([
    ["Events", eventTypeChips(endpoint)],
    ["Contract", endpoint.contract !== "standard" && endpoint.contract],
    ["Retries", retrySchedule ? (waits ? `After ${waits}` : "None") : "Default schedule"],
    ["Rate limit", rateLimit && `${count(rateLimit.count, "request")} in ${exactSpan(rateLimit.perSeconds)}`],
    ["Requests at once", maxInFlight !== null && `At most ${number(maxInFlight)}`],
    ["Timeout", timeoutSeconds !== null && exactSpan(timeoutSeconds)],
    ["Batches", batch && `Up to ${count(batch.maxEvents, "event")} in a request`],
    ["Order", endpoint.ordered && "In order for each ordering key"],
    ["Headers", endpoint.headerNames.join(", ")],
    ["Failed responses", endpoint.captureResponses && "Kept"],
    ["Added", exactTime(endpoint.createdAt)],
    ["Endpoint ID", el("code", {}, endpoint.id)],
  ]);
}

/** @param {[title: string, text: string, control: Child][]} rows */
function chores(rows) {
  const items = rows.map(([title, text, control]) =>
    el("li", {}, el("div", {}, el("h3", {}, title), el("p", { class: "muted" }, text)), control),
  );
  return el("ul", { class: "chores" }, items);
}

/**
 * @param {Page} page
 * @returns {Promise<Screen>}
 */
export async function endpointView(page) {
  const id = page.query.get("id") ?? "";
  /** @type {[Subscription, List<Delivery>]} */
  const [endpoint, recent] = await Promise.all([
    get(`${page.root}/subscriptions/${encodeURIComponent(id)}`),
    get(`${page.root}/deliveries`, { subscriptionId: id, limit: 5 }),
  ]);
  const act = endpointActions(page, endpoint);
  const toggle = { active: "Pause", paused: "Resume", disabled: "Enable" }[endpoint.state];
  const actions = canManage(page) && [
    button("Edit", act.edit, { id: "edit" }),
    button(toggle, endpoint.state === "active" ? act.pause : act.resume, { id: "toggle" }),
    button("Send test event", act.test, { id: "test", style: "primary" }),
  ];
  const recover = button("Recover", act.recover, { id: "recover" });
  const rotate = button("Rotate secret", act.rotate, { id: "rotate" });
  const remove = button("Delete", act.remove, { id: "delete", style: "danger" });
  const upkeep = chores([
    ["Missed events", "Send again what failed or was missed since a given time.", recover],
    ["Signing secret", "It is shown only once. Rotate it if it is lost or has leaked.", rotate],
    ["Delete endpoint", "Stop sending to it for good.", remove],
  ]);
  const all = el("a", { id: "all", href: page.link("deliveries", { subscriptionId: id }) }, "View all");
  const advice = actions ? "Send a test event to check that it works." : "Matching events will appear here.";
  return {
    title: "Endpoint",
    content: [
      heading(endpoint.url, {
        back: ["Endpoints", page.link("endpoints")],
        badge: endpointBadge(endpoint),
        summary: endpoint.description,
        actions,
      }),
      condition(endpoint),
      recent.data.length > 0
        ? card("Recent deliveries", deliveryTable(page, recent.data), all)
        : card("Recent deliveries", placeholder("arrow", el("h3", {}, "Nothing sent yet"), advice)),
      el("div", { class: "columns" }, card("Settings", settings(endpoint)), actions && card("Manage", upkeep)),
    ],
    live: { afterSeconds: 5, data: [endpoint, recent] },
  };
}
