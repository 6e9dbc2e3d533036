/** @import { AuditEntry, Page, Screen } from "../types.js" */
import { el } from "../lib/dom.js";
import { count, relativeTime } from "../lib/format.js";
import { history, pager } from "../lib/lists.js";
import { heading, placeholder, rowLink, table } from "../lib/widgets.js";
import { SETTING_NAMES } from "../lib/wording.js";

/** @type {Record<string, string>} */
const ACTIONS = {
  "subscription.created": "Added an endpoint",
  "subscription.updated": "Changed an endpoint",
  "subscription.paused": "Paused an endpoint",
  "subscription.resumed": "Resumed an endpoint",
  "subscription.disabled": "Disabled an endpoint",
  "subscription.deleted": "Deleted an endpoint",
  "subscription.verified": "Verified an endpoint",
  "subscription.retried": "Retried waiting deliveries",
  "subscription.recovered": "Recovered missed events",
  "secret.rotated": "Rotated a signing secret",
  "secret.grace_ended": "Ended old signing secrets",
  "pull_token.issued": "Made a pull token",
  "delivery.replayed": "Replayed a delivery",
  "delivery.retried": "Retried a delivery",
  "delivery.cancelled": "Cancelled a delivery",
  "tokens.revoked": "Ended every link to this portal",
  "workspace.erased": "Erased the workspace",
};
/** @type {Record<string, string>} */
const CALLERS = { api: "The application", operator: "Support", workspace: "A portal user", hookspin: "Automatic" };

/**
 * @param {Page} page
 * @param {AuditEntry} entry
 */
function what(page, { id, action, subscriptionId, details }) {
  const settings = details.settings?.map((name) => SETTING_NAMES[name]?.replace(/^the /, "") ?? name).join(", ");
  const amount = action.startsWith("subscription") && details.count && count(details.count, "delivery", "deliveries");
  const detail = [settings, details.origin, amount, details.reason].filter(Boolean).join(" · ");
  const label = ACTIONS[action] ?? action;
  if (!subscriptionId) return label;
  const href = details.deliveryId
    ? page.link("delivery", { id: details.deliveryId })
    : page.link("endpoint", { id: subscriptionId });
  return rowLink(id, href, label, detail);
}

/**
 * @param {Page} page
 * @returns {Promise<Screen>}
 */
export async function activityView(page) {
  const subscriptionId = page.query.get("subscriptionId");
  const list = await history(page, `${page.root}/audit`, { subscriptionId });
  /** @type {AuditEntry[]} */
  const entries = list.data;
  const body = table(entries, (entry) => entry.id, [
    ["What", (entry) => what(page, entry), "main"],
    ["Who", (entry) => entry.user ?? CALLERS[entry.caller] ?? "An admin", "wraps"],
    ["When", (entry) => relativeTime(entry.at), "end muted"],
  ]);
  const nothing = placeholder("clock", el("h2", {}, "Nothing yet"), "Changes will be listed here, with who made them.");
  const summary = subscriptionId ? "Who did what to one endpoint, newest first." : "Who did what, newest first.";
  return {
    title: "Audit log",
    afterSeconds: 15,
    draw: () => [
      heading("Audit log", { summary, actions: list.showNew }),
      el("div", { class: "card" }, entries.length > 0 ? body : nothing),
      pager(page, list),
    ],
  };
}
