/** @import { FailingEndpoint, Overview, Page, Period, Screen } from "../types.js" */
import { get } from "../lib/api.js";
import { barChart } from "../lib/chart.js";
import { el } from "../lib/dom.js";
import { count, milliseconds, number, percent, relativeTime, roughSpan } from "../lib/format.js";
import { card, endpointName, figure, heading, notice, outcome, placeholder, rowLink, table } from "../lib/widgets.js";
import { endpointBadge } from "./endpoints.js";

const RANGES = new Map([
  ["1", "1 hour"],
  ["24", "24 hours"],
  ["168", "7 days"],
]);
// The scheduler's slowest usual tick is a minute.
const SILENT_SECONDS = 120;

/** @param {Overview} overview */
function figures({ backlog, lastRun, series }) {
  const succeeded = series.reduce((sum, period) => sum + period.succeeded, 0);
  const failed = series.reduce((sum, period) => sum + period.failed, 0);
  const attempts = succeeded + failed;
  const share = percent(failed / attempts);
  const age = backlog.due > 0 ? `Oldest ${roughSpan(backlog.oldestDueSeconds ?? 0)}` : "Nothing due";
  const others = Object.entries({
    waiting: backlog.waiting,
    paused: backlog.paused,
    "rate-limited": backlog.rateLimited,
  })
    .filter(([, size]) => size > 0)
    .map(([label, size]) => `${number(size)} ${label}`);
  const runState = lastRun && `Started ${count(lastRun.claimed, "attempt")}`;
  return el(
    "dl",
    { class: "figures" },
    figure("Delivered", number(succeeded), `In ${count(attempts, "attempt")}`),
    figure("Failed attempts", number(failed), attempts > 0 ? `${share} of all attempts` : "No attempts"),
    figure("Backlog", number(backlog.due), [age, `${number(backlog.inFlight)} in flight`, ...others].join(" · ")),
    figure("Last run", lastRun ? relativeTime(lastRun.seenAt) : "Never", runState ?? "Nothing is being sent"),
  );
}

/** @param {Overview} overview */
function blockedWarning({ worstEndpoints }) {
  const blocked = worstEndpoints.filter(({ lastCategory }) => lastCategory === "missing_configuration");
  const advice = [
    "Their last attempts never left. Check that ",
    el("code", {}, "allowed_host"),
    " admits their origins, and that ",
    el("code", {}, "sealing_key"),
    " opens their secrets.",
  ];
  return blocked.length > 0 && notice("bad", "Our own settings have blocked sending to some endpoints", advice);
}

/** @param {Overview} overview */
function runWarning({ at, fault, lastRun }) {
  if (fault) return notice("bad", "Deliveries are not being sent", fault.message);
  if (lastRun && Date.parse(at) - Date.parse(lastRun.seenAt) < SILENT_SECONDS * 1000) return null;
  const advice = [
    "Deliveries wait until one does. Start ",
    el("code", {}, "hookspin wake"),
    " or check the scheduler.",
  ];
  return notice("warn", lastRun ? "No run has looked for work lately" : "No run has looked for work yet", advice);
}

/**
 * @param {Period[]} series
 * @param {number} hours
 */
function charts(series, hours) {
  if (series.every((period) => period.succeeded + period.failed === 0)) {
    const advice = "Publish an event, or choose a longer period.";
    return card("Activity", placeholder("arrow", el("h3", {}, "No attempts in this period"), advice));
  }
  const weekday = hours > 1 ? "short" : undefined;
  const clock = new Intl.DateTimeFormat(undefined, { weekday, hour: "numeric", minute: "2-digit" });
  const formatTime = (/** @type {Period} */ period) => clock.format(new Date(period.at));
  const latency = (/** @type {Period} */ { averageMs }) => (averageMs === null ? "–" : milliseconds(averageMs));
  const attempts = barChart(series, {
    label: "Delivered and failed attempts over time. The figures are in the table below.",
    layers: [
      ["delivered", (period) => period.succeeded],
      ["failed", (period) => period.failed],
    ],
    formatValue: (value) => value.toLocaleString(undefined, { notation: "compact" }),
    formatTime,
    describe: (period) => `${number(period.succeeded)} delivered, ${number(period.failed)} failed`,
  });
  const durations = barChart(series, {
    label: "The average time of an attempt, over time. The figures are in the table below.",
    layers: [["latency", (period) => period.averageMs ?? 0]],
    formatValue: milliseconds,
    formatTime,
    describe: latency,
  });
  const keys = [el("span", { class: "delivered" }, "Delivered"), el("span", { class: "failed" }, "Failed")];
  const figuresTable = table(series.toReversed(), (period) => period.at, [
    ["From", formatTime, "main"],
    ["Delivered", (period) => number(period.succeeded), "end"],
    ["Failed", (period) => number(period.failed), "end"],
    ["Latency", latency, "end"],
  ]);
  return el(
    "div",
    { class: "charts" },
    el(
      "div",
      { class: "columns" },
      card("Attempts", attempts, el("div", { class: "legend" }, keys)),
      card("Latency", durations, el("span", { class: "hint" }, "Average of an attempt")),
    ),
    el("details", {}, el("summary", { id: "as-table" }, "Show as a table"), el("div", { class: "card" }, figuresTable)),
  );
}

/**
 * @param {Page} page
 * @param {FailingEndpoint[]} endpoints
 */
function worstEndpoints(page, endpoints) {
  if (endpoints.length === 0) {
    return placeholder(
      "check",
      el("h3", {}, "No attempt failed in this period"),
      "Those that fail will be listed here.",
    );
  }
  /** @param {FailingEndpoint} endpoint */
  const name = ({ subscriptionId: id, workspaceId: workspace, origin: url, description }) =>
    rowLink(id, page.link("endpoint", { workspace, id }), endpointName({ url, description }), workspace);
  return table(endpoints, (row) => row.subscriptionId, [
    ["Endpoint", name, "main"],
    ["Status", endpointBadge, "wide-only"],
    ["Last failure", (row) => outcome(row.lastCategory, row.lastStatus), "wide-only"],
    ["Failed attempts", (row) => number(row.failuresInPeriod), "end"],
  ]);
}

/**
 * @param {Page} page
 * @returns {Promise<Screen>}
 */
export async function overviewView(page) {
  const hours = page.query.get("hours") ?? "24";
  /** @type {Overview} */
  const overview = await get("overview", { hours });
  const ranges = [...RANGES].map(([value, label]) => {
    const href = page.link("overview", { hours: value });
    return el("a", { id: `hours-${value}`, href, "aria-current": value === hours && "true" }, label);
  });
  return {
    title: "Overview",
    afterSeconds: 10,
    draw: () => [
      heading("Overview", {
        summary: "All workspaces.",
        actions: el("nav", { class: "segments", "aria-label": "Period" }, ranges),
      }),
      runWarning(overview),
      blockedWarning(overview),
      figures(overview),
      charts(overview.series, Number(hours)),
      card("Worst endpoints", worstEndpoints(page, overview.worstEndpoints)),
    ],
  };
}
