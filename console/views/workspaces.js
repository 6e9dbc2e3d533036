/** @import { List, Page, Screen, Workspace } from "../types.js" */
/** @typedef {{ kind: "subscription" | "event" | "delivery", workspaceId: string, id: string }} Found */
import { firstMatches } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { number, relativeTime } from "../lib/format.js";
import { cursorOf, pager } from "../lib/lists.js";
import { badge, card, heading, placeholder, rowLink, table } from "../lib/widgets.js";

const KINDS = { subscription: "Endpoint", event: "Event", delivery: "Delivery" };

/**
 * @param {Page} page
 * @param {Found[]} found
 */
function foundTable(page, found) {
  /** @param {Found} row */
  const name = ({ kind, workspaceId: workspace, id }) =>
    rowLink(id, page.link(KINDS[kind].toLowerCase(), { workspace, id }), `${KINDS[kind]} ${id}`, `In ${workspace}`);
  return table(found.slice(0, 50), (row) => row.id, [["Match", name, "main"]]);
}

/**
 * @param {Page} page
 * @param {Workspace[]} workspaces
 */
function workspaceTable(page, workspaces) {
  return table(workspaces, (row) => row.id, [
    ["Workspace", ({ id }) => rowLink(`in-${id}`, page.link("endpoints", { workspace: id }), id, null), "main"],
    [
      "Endpoints",
      (row) => [row.failing > 0 && badge("warn", `${row.failing} failing`), " ", number(row.subscriptions)],
      "end",
    ],
    ["Last event", (row) => (row.lastEventAt ? relativeTime(row.lastEventAt) : "–"), "wide-only end muted"],
  ]);
}

/**
 * @param {Page} page
 * @returns {Promise<Screen>}
 */
export async function workspacesView(page) {
  const [search, cursor] = [page.query.get("search"), cursorOf(page)];
  /** @type {[List<Workspace>, List<Found> | null]} */
  const [list, found] = await Promise.all([
    firstMatches("workspaces", { search, cursor }),
    search && !cursor ? firstMatches("search", { text: search }, 50) : null,
  ]);
  const hasFound = found !== null && found.data.length > 0;
  const advice = search
    ? "Try part of a workspace's ID, the whole ID of an endpoint, event or delivery, or an idempotency key."
    : "A workspace appears with its first endpoint or event.";
  const isUnfinished = list.nextCursor || found?.nextCursor;
  const nothing = placeholder("search", el("h2", {}, isUnfinished ? "Nothing found so far" : "Nothing found"), advice);
  return {
    title: "Workspaces",
    draw: () => [
      heading(search ? "Search" : "Workspaces", { summary: search && ["For ", el("strong", {}, search)] }),
      hasFound && card("With this ID or key", foundTable(page, found.data)),
      (list.data.length > 0 || !hasFound) &&
        el("div", { class: "card" }, list.data.length > 0 ? workspaceTable(page, list.data) : nothing),
      pager(page, list, ["Previous", "Next"]),
    ],
  };
}
