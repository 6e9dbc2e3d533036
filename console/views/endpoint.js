/** @import { List, Page, Screen, SigningSecret, Statistics, Subscription } from "../types.js" */
import { editEndpoint } from "../dialogs/endpoint-form.js";
import { recover } from "../dialogs/recovery.js";
import { endOldSecrets, issuePullToken, rotateSecret, signingState } from "../dialogs/secrets.js";
import { editFilter, editTemplate } from "../dialogs/shaping.js";
import { deleteEndpoint, retryNow, setState, verify } from "../dialogs/state.js";
import { sendTestEvent } from "../dialogs/test-event.js";
import { find, get } from "../lib/api.js";
import { button } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { count, exactSpan, exactTime, milliseconds, number, percent, relativeTime } from "../lib/format.js";
import { history } from "../lib/lists.js";
import { backLink, card, chores, endpointName, facts, figure, heading, notice, placeholder } from "../lib/widgets.js";
import { deliveryTable } from "./delivery-table.js";
import { endpointBadge, eventTypeChips } from "./endpoints.js";

const DISABLED_BECAUSE = {
  requested: "Disabled on request",
  gone: "Disabled because the server answered 410 Gone",
  failing: "Disabled after days of nothing but failures",
};

/**
 * @param {Page} page
 * @param {Subscription} endpoint
 * @param {boolean} hasRetries
 */
function condition(page, endpoint, hasRetries) {
  const { state, disabledReason, failingSince, nextProbeAt, restingUntil } = endpoint;
  if (disabledReason) {
    const advice = "Nothing is sent to it. Once it works again, enable it and recover the events that it missed.";
    return notice("bad", DISABLED_BECAUSE[disabledReason], advice);
  }
  if (state === "paused") return notice("neutral", "Paused", "New events wait, and are sent when it is resumed.");
  if (endpoint.requireVerification && !endpoint.verifiedAt) {
    const advice = "Events wait until your server has answered a webhook-challenge with its signing secret.";
    return notice("warn", "Not verified", advice, page.canManage && button("Verify", () => verify(page, endpoint)));
  }
  const mayRetry = hasRetries && endpoint.contract === "standard" && (page.canManage || page.isOperator);
  const retry = mayRetry && button("Retry now", () => retryNow(page, endpoint));
  if (restingUntil && !nextProbeAt) {
    return notice("warn", "It asked for a slower pace", ["Sending goes on ", relativeTime(restingUntil), "."], retry);
  }
  if (!failingSince && !hasRetries) return null;
  const advice = nextProbeAt
    ? "It gets one delivery now and then, and the rest are held until one succeeds."
    : "Open a delivery below to see what went wrong.";
  const title = failingSince ? ["Failing since ", exactTime(failingSince)] : "Some deliveries wait for a retry";
  return notice("warn", title, advice, retry);
}

/** @param {Statistics} statistics */
function figures({ attempts, succeeded, since, medianMs, p95Ms }) {
  if (!since) return null;
  return el(
    "dl",
    { class: "figures two" },
    figure("Success rate", percent(succeeded / attempts), [
      `Of the last ${count(attempts, "attempt")}, from `,
      relativeTime(since),
    ]),
    figure(
      "Latency",
      medianMs === null ? "–" : milliseconds(medianMs),
      p95Ms === null ? "No answer was timed" : `Median. 95% of answers within ${milliseconds(p95Ms)}`,
    ),
  );
}

/**
 * @param {Subscription} endpoint
 * @param {SigningSecret[]} secrets
 */
function settings(endpoint, secrets) {
  const { retrySchedule, rateLimit, maxInFlight, timeoutSeconds, batch, filter, template, secondSignature } = endpoint;
  const waits = retrySchedule?.map(exactSpan).join(", ");
  const publicKey = secrets[0]?.publicKey;
  return facts([
    ["Events", eventTypeChips(endpoint)],
    ["Filter", filter && el("code", {}, JSON.stringify(filter))],
    ["Template", template && (/^\w+$/.test(template) ? `The ${template} preset` : "Its own")],
    ["Contract", endpoint.contract !== "standard" && endpoint.contract],
    ["Retries", retrySchedule ? (waits ? `After ${waits}` : "None") : "Default schedule"],
    ["Rate limit", rateLimit && `${count(rateLimit.count, "request")} in ${exactSpan(rateLimit.perSeconds)}`],
    ["Requests at once", maxInFlight !== null && `At most ${number(maxInFlight)}`],
    ["Timeout", timeoutSeconds !== null && exactSpan(timeoutSeconds)],
    ["Batches", batch && `Up to ${count(batch.maxEvents, "event")} in a request`],
    ["Order", endpoint.ordered && "In order for each ordering key"],
    ["Headers", endpoint.headerNames.join(", ")],
    ["Public key", publicKey && el("code", {}, publicKey)],
    ["Second signature", secondSignature && el("code", {}, secondSignature.header)],
    ["Verified", endpoint.verifiedAt && exactTime(endpoint.verifiedAt)],
    ["Failed responses", endpoint.captureResponses && "Kept"],
    ["Added", exactTime(endpoint.createdAt)],
    ["Endpoint ID", el("code", {}, endpoint.id)],
  ]);
}

/**
 * @param {Page} page
 * @param {Subscription} endpoint
 * @param {SigningSecret[]} secrets
 */
function upkeep(page, endpoint, secrets) {
  /** @type {(label: string, act: (page: Page, endpoint: Subscription) => unknown, style?: "danger") => import("../types.js").Child} */
  const action = (label, act, style) => button(label, () => act(page, endpoint), { style });
  /** @type {(Parameters<typeof chores>[0][number] | false)[]} */
  const rows = [
    endpoint.pull && [
      "Pull token",
      "What its consumer signs in with. A new one ends the last.",
      action("New token", issuePullToken),
    ],
    ["Filter", "Send only the payloads that match.", action("Edit filter", editFilter)],
    !endpoint.batch && [
      "Template",
      "Reshape the body, or post to Slack, Discord or Teams.",
      action("Edit template", editTemplate),
    ],
    endpoint.state !== "disabled" && [
      "Missed events",
      "Send what failed, waits for a retry or was missed.",
      action("Recover", recover),
    ],
    [
      "Signing secret",
      "It is shown only once. Rotate it if it is lost or has leaked.",
      action("Rotate secret", rotateSecret),
    ],
    secrets.length > 1 && ["Old secrets", signingState(secrets), action("End them", endOldSecrets)],
    ["Delete endpoint", "Stop sending to it for good.", action("Delete", deleteEndpoint, "danger")],
  ];
  return chores(rows.filter((row) => row !== false));
}

/**
 * @param {Page} page
 * @param {string} id
 * @returns {Screen}
 */
function missingScreen(page, id) {
  const log = el("a", { class: "button", href: page.link("activity", { subscriptionId: id }) }, "See its audit log");
  const text = "This endpoint has been deleted, or is not in this workspace.";
  return { title: "Not found", draw: () => placeholder("search", el("h1", { tabindex: -1 }, "Not found"), text, log) };
}

/**
 * @param {Page} page
 * @returns {Promise<Screen>}
 */
export async function endpointView(page) {
  const subscriptionId = page.query.get("id") ?? "";
  const path = `${page.root}/subscriptions/${encodeURIComponent(subscriptionId)}`;
  /** @type {Subscription | null} */
  const endpoint = await find(path);
  if (!endpoint) return missingScreen(page, subscriptionId);
  /** @type {[Awaited<ReturnType<history>>, List<unknown>, Statistics, List<SigningSecret>]} */
  const [recent, retrying, statistics, { data: secrets }] = await Promise.all([
    history(page, `${page.root}/deliveries`, { subscriptionId, limit: 5 }),
    get(`${page.root}/deliveries`, { subscriptionId, failing: "true", limit: 1 }),
    get(`${path}/statistics`),
    get(`${path}/secrets`),
  ]);
  const toggle = { active: "Pause", paused: "Resume", disabled: "Enable" }[endpoint.state];
  const actions = () => [
    button("Edit", () => editEndpoint(page, endpoint)),
    button(toggle, () => setState(page, endpoint), { id: "toggle" }),
    (!endpoint.requireVerification || endpoint.verifiedAt) &&
      button("Send test event", () => sendTestEvent(page, endpoint), { style: "primary" }),
  ];
  const all = el("a", { id: "all", href: page.link("deliveries", { subscriptionId }) }, "View all");
  const log = el("a", { id: "log", href: page.link("activity", { subscriptionId }) }, "Audit log");
  const advice = page.canManage ? "Send a test event to check that it works." : "Matching events will appear here.";
  const address = endpoint.url ?? "Its consumer pulls the deliveries.";
  return {
    title: "Endpoint",
    afterSeconds: 5,
    draw: () => [
      heading(endpointName(endpoint), {
        back: backLink(page, "Endpoints", "endpoints"),
        badge: endpointBadge(endpoint),
        summary: (endpoint.description || endpoint.pull) && address,
        actions: page.canManage && actions(),
      }),
      condition(page, endpoint, retrying.data.length > 0),
      figures(statistics),
      recent.data.length > 0
        ? card(
            "Recent deliveries",
            deliveryTable(page, recent.data),
            el("div", { class: "actions" }, recent.showNew, all),
          )
        : card("Recent deliveries", placeholder("arrow", el("h3", {}, "Nothing sent yet"), advice)),
      el(
        "div",
        { class: "columns" },
        card("Settings", settings(endpoint, secrets), log),
        page.canManage && card("Manage", upkeep(page, endpoint, secrets)),
      ),
    ],
  };
}
