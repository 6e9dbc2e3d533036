/** @import { Attempt, Delivery, List, Page, Screen, StoredEvent, Subscription } from "../types.js" */
import { find, get, send } from "../lib/api.js";
import { button } from "../lib/controls.js";
import { el, icon } from "../lib/dom.js";
import { explainAttempt, explainEnding } from "../lib/explain.js";
import { count, exactTime, milliseconds, relativeTime, secondsUntil } from "../lib/format.js";
import { cursorOf, pager } from "../lib/lists.js";
import { toast } from "../lib/toast.js";
import {
  backLink,
  card,
  endpointName,
  facts,
  heading,
  notice,
  outcome,
  placeholder,
  verbatim,
} from "../lib/widgets.js";
import { deliveryBadge } from "./delivery-table.js";
import { loadEvent, payloadCard } from "./event.js";

/**
 * @param {Delivery} delivery
 * @param {Subscription | null} endpoint
 */
function whatComesNext({ state, reason, nextAttemptAt }, endpoint) {
  if (state === "succeeded" || state === "processing") return null;
  if (reason) {
    const [title, advice] = explainEnding(reason);
    const obstacle = !endpoint
      ? "Its endpoint has been deleted."
      : endpoint.state === "disabled" && "To send it, first enable its endpoint.";
    return notice(state === "failed" ? "bad" : "neutral", title, obstacle || advice);
  }
  if (!endpoint || endpoint.state === "disabled") {
    return notice("neutral", "Will not be sent", "Its endpoint is disabled or deleted.");
  }
  if (endpoint.state === "paused") return notice("neutral", "Waiting", "It is sent when its endpoint is resumed.");
  if (endpoint.requireVerification && !endpoint.verifiedAt) {
    return notice("warn", "Held until its endpoint is verified", "Open the endpoint, and choose Verify.");
  }
  if (endpoint.nextProbeAt) {
    const why =
      "The endpoint has failed many times in a row, so it gets one delivery now and then, until one succeeds.";
    return notice("warn", "Held until its endpoint answers again", why);
  }
  if (endpoint.restingUntil) {
    return notice("warn", "Held because its endpoint asked for a slower pace", "It goes on by itself.");
  }
  if (endpoint.pull)
    return notice("info", "Waiting to be pulled", "Its consumer gets it when it next asks, once it is due.");
  if (nextAttemptAt && secondsUntil(nextAttemptAt) > 3) {
    const text = ["It is tried automatically, no earlier than ", exactTime(nextAttemptAt), "."];
    return notice("warn", ["Next attempt ", relativeTime(nextAttemptAt)], text);
  }
  return notice("info", "Queued", "It is sent as soon as the endpoint's limits and order allow.");
}

/**
 * @param {Attempt[]} attempts Newest first.
 * @param {string | null} currentUrl
 */
function timeline(attempts, currentUrl) {
  const items = attempts.map((attempt, index) => {
    const { number, cycle, startedAt, durationMs, category, status, response, location, resends, url } = attempt;
    const [, advice] = explainAttempt(category, status);
    const newer = attempts[index - 1];
    const repeatsAdvice = newer?.category === category && newer.status === status;
    const symbol = !category ? "clock" : category === "success" ? "check" : "cross";
    const tone = { clock: "info", check: "good", cross: "bad" }[symbol];
    const label = cycle > 0 ? `Attempt ${number} · Replay ${cycle}` : `Attempt ${number}`;
    return el(
      "li",
      { key: number },
      el("span", { class: `marker ${tone}` }, icon(symbol)),
      el(
        "div",
        {},
        el("h3", {}, outcome(category, status)),
        el(
          "p",
          { class: "hint" },
          label,
          " · ",
          exactTime(startedAt),
          durationMs !== null && ` · ${milliseconds(durationMs)}`,
          url && url !== currentUrl && ` · To ${url}`,
          resends > 0 && ` · Sent ${resends + 1} times, because the connection closed`,
        ),
        advice && !repeatsAdvice && el("p", {}, advice),
        location && el("p", {}, "It points to ", el("code", {}, location)),
        response && verbatim(`Response to attempt ${number}`, response),
      ),
    );
  });
  return el("ol", { class: "timeline" }, items);
}

/**
 * Only those that the API would accept.
 * @param {Page} page
 * @param {Delivery} delivery
 * @param {Subscription | null} endpoint
 */
function actions(page, { id, reason, state, attemptCount, nextAttemptAt }, endpoint) {
  if (!endpoint || !(page.canManage || page.isOperator)) return null;
  /** @type {(action: string, message: string) => () => Promise<void>} */
  const request = (action, message) => async () => {
    await send("POST", `${page.root}/deliveries/${id}/${action}`);
    await page.refresh();
    toast(message);
  };
  if (reason) {
    const mayReplay = endpoint.state !== "disabled" && endpoint.contract !== "hermes";
    return mayReplay && button("Replay", request("replay", "Queued to be sent again."), { style: "primary" });
  }
  const isWaiting = state === "pending" && nextAttemptAt && (attemptCount > 0 || endpoint.nextProbeAt);
  const mayRetry = isWaiting && endpoint.contract === "standard";
  return [
    button("Cancel delivery", request("cancel", "Cancellation requested.")),
    mayRetry && button("Retry now", request("retry", "It is being tried now."), { style: "primary" }),
  ];
}

/**
 * @param {Page} page
 * @returns {Promise<Screen>}
 */
export async function deliveryView(page) {
  const path = `${page.root}/deliveries/${encodeURIComponent(page.query.get("id") ?? "")}`;
  /** @type {Delivery} */
  const delivery = await get(path);
  const { eventId, subscription, subscriptionId, nextAttemptAt } = delivery;
  /** @type {[List<Attempt>, StoredEvent, Subscription | null]} */
  const [attempts, event, endpoint] = await Promise.all([
    get(`${path}/attempts`, { cursor: cursorOf(page) }),
    loadEvent(page, eventId),
    find(`${page.root}/subscriptions/${subscriptionId}`),
  ]);
  const name = endpointName(subscription);
  const target = endpoint ? el("a", { id: "target", href: page.link("endpoint", { id: subscriptionId }) }, name) : name;
  const none = placeholder(
    "clock",
    el("h3", {}, "No attempts yet"),
    "Each attempt will be listed here with its result.",
  );
  const details = facts([
    ["Published", exactTime(delivery.createdAt)],
    ["Event ID", el("a", { id: "event", href: page.link("event", { id: eventId }) }, el("code", {}, eventId))],
    ["Delivery ID", el("code", {}, delivery.id)],
    ["Ordering key", event.orderingKey && el("code", {}, event.orderingKey)],
    ["Replayed", delivery.replayCount > 0 && count(delivery.replayCount, "time")],
    ["Template", endpoint?.template && "The endpoint's template makes the body from this payload."],
  ]);
  const isDueSoon = !delivery.reason && (!nextAttemptAt || secondsUntil(nextAttemptAt) < 15);
  return {
    title: "Delivery",
    afterSeconds: isDueSoon ? 2 : 15,
    draw: () => [
      heading(delivery.eventType, {
        back: backLink(page, "Deliveries", "deliveries"),
        badge: deliveryBadge(delivery),
        summary: ["To ", target],
        actions: actions(page, delivery, endpoint),
      }),
      whatComesNext(delivery, endpoint),
      el(
        "div",
        { class: "columns" },
        card("Attempts", [
          attempts.data.length > 0 ? timeline(attempts.data, subscription.url) : none,
          pager(page, attempts),
        ]),
        el("div", { class: "stack" }, payloadCard(event), card("Details", details)),
      ),
    ],
  };
}
