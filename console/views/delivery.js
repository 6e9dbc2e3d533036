/** @import { Attempt, Delivery, List, Page, Screen, StoredEvent, Subscription } from "../types.js" */
import { ApiError, get, send } from "../lib/api.js";
import { button, copyButton, toast } from "../lib/controls.js";
import { el, icon } from "../lib/dom.js";
import { explainAttempt, explainEnding } from "../lib/explain.js";
import { count, exactTime, milliseconds, relativeTime, secondsUntil } from "../lib/format.js";
import { card, facts, heading, notice, outcome, pager, placeholder, verbatim } from "../lib/widgets.js";
import { deliveryBadge } from "./deliveries.js";
import { canManage } from "./endpoints.js";

/** @type {{ caller: Page["caller"], event: StoredEvent } | undefined} */
let lastLoaded;

/**
 * An event never changes and can be large, so watching a delivery fetches it once.
 * @param {Page} page
 * @param {string} id
 */
async function loadEvent({ caller, root }, id) {
  if (lastLoaded?.caller !== caller || lastLoaded.event.id !== id) {
    lastLoaded = { caller, event: await get(`${root}/events/${id}`) };
  }
  return lastLoaded.event;
}

/**
 * @param {Page} page
 * @param {string} id
 * @returns {Promise<Subscription | null>} Null once it has been deleted.
 */
function loadEndpoint(page, id) {
  return get(`${page.root}/subscriptions/${id}`).catch((error) => {
    if (error instanceof ApiError && error.status === 404) return null;
    throw error;
  });
}

/**
 * @param {Delivery} delivery
 * @param {Subscription | null} endpoint
 */
function whatComesNext({ state, reason, nextAttemptAt }, endpoint) {
  if (state === "succeeded" || state === "processing") return null;
  if (reason) return notice(state === "failed" ? "bad" : "neutral", ...explainEnding(reason));
  if (!endpoint || endpoint.state === "disabled") {
    return notice("neutral", "Will not be sent", "Its endpoint is disabled or deleted.");
  }
  if (endpoint.state === "paused") return notice("neutral", "Waiting", "It is sent when its endpoint is resumed.");
  if (nextAttemptAt && secondsUntil(nextAttemptAt) > 0) {
    const text = ["It is retried automatically, no earlier than ", exactTime(nextAttemptAt), "."];
    return notice("warn", ["Next attempt ", relativeTime(nextAttemptAt)], text);
  }
  if (endpoint.nextProbeAt) {
    const text = ["The next check of the endpoint is due ", relativeTime(endpoint.nextProbeAt), "."];
    return notice("warn", "Held until its endpoint answers again", text);
  }
  return notice("info", "Queued", "It is sent as soon as the endpoint's limits and order allow.");
}

/** @param {Attempt[]} attempts Newest first. */
function timeline(attempts) {
  const items = attempts.map((attempt, index) => {
    const { number, cycle, startedAt, durationMs, category, status, response, location, resends } = attempt;
    const [, advice] = explainAttempt(category, status);
    const newer = attempts[index - 1];
    const repeatsAdvice = newer?.category === category && newer.status === status;
    const symbol = !category ? "clock" : category === "success" ? "check" : "cross";
    const tone = { clock: "info", check: "good", cross: "bad" }[symbol];
    const label = cycle > 0 ? `Attempt ${number} · Replay ${cycle}` : `Attempt ${number}`;
    return el(
      "li",
      {},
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

/** @param {StoredEvent} event */
function payloadCard({ payload }) {
  if (payload === null) {
    return card(
      "Payload",
      placeholder("lock", el("h3", {}, "Hidden from operators"), "Only the workspace can read it."),
    );
  }
  const box = verbatim("Payload", payload);
  return card("Payload", box, copyButton(box));
}

/**
 * @param {Page} page
 * @returns {Promise<Screen>}
 */
export async function deliveryView(page) {
  const id = page.query.get("id") ?? "";
  const cursor = page.query.get("cursor");
  const path = `${page.root}/deliveries/${encodeURIComponent(id)}`;
  /** @type {Delivery} */
  const delivery = await get(path);
  /** @type {[List<Attempt>, StoredEvent, Subscription | null]} */
  const [attempts, event, endpoint] = await Promise.all([
    get(`${path}/attempts`, { cursor }),
    loadEvent(page, delivery.eventId),
    loadEndpoint(page, delivery.subscriptionId),
  ]);
  /** @type {(action: string, message: string) => () => Promise<void>} */
  const request = (action, message) => async () => {
    await send("POST", `${path}/${action}`);
    await page.refresh();
    toast(message);
  };
  const isFinished = delivery.reason !== null;
  const action = isFinished
    ? endpoint && button("Replay", request("replay", "Queued to be sent again."), { id: "replay", style: "primary" })
    : button("Cancel delivery", request("cancel", "Cancellation requested."), { id: "cancel" });
  const target = endpoint && el("a", { id: "target", href: page.link("endpoint", { id: endpoint.id }) }, endpoint.url);
  const history = [
    attempts.data.length > 0
      ? timeline(attempts.data)
      : placeholder("clock", el("h3", {}, "No attempts yet"), "Each attempt will be listed here with its result."),
    pager((cursor) => page.link("delivery", { id, cursor }), cursor, attempts.nextCursor),
  ];
  const details = facts([
    ["Published", exactTime(delivery.createdAt)],
    ["Event ID", el("code", {}, delivery.eventId)],
    ["Delivery ID", el("code", {}, delivery.id)],
    ["Ordering key", event.orderingKey && el("code", {}, event.orderingKey)],
    ["Replayed", delivery.replayCount > 0 && count(delivery.replayCount, "time")],
  ]);
  const isDueSoon = !isFinished && (!delivery.nextAttemptAt || secondsUntil(delivery.nextAttemptAt) < 15);
  return {
    title: "Delivery",
    content: [
      heading(delivery.eventType, {
        back: ["Deliveries", page.link("deliveries")],
        badge: deliveryBadge(delivery),
        summary: ["To ", target ?? "a deleted endpoint"],
        actions: (canManage(page) || page.caller.kind === "operator") && action,
      }),
      whatComesNext(delivery, endpoint),
      el(
        "div",
        { class: "columns" },
        card("Attempts", history),
        el("div", { class: "stack" }, payloadCard(event), card("Details", details)),
      ),
    ],
    live: { afterSeconds: isDueSoon ? 2 : 15, data: [delivery, attempts, endpoint] },
  };
}
