/** @import { Page, Screen } from "../types.js" */
import { activityView } from "./activity.js";
import { catalogueView } from "./catalogue.js";
import { deliveriesView } from "./deliveries.js";
import { deliveryView } from "./delivery.js";
import { endpointView } from "./endpoint.js";
import { endpointsView } from "./endpoints.js";
import { eventView } from "./event.js";
import { eventsView } from "./events.js";
import { overviewView } from "./overview.js";
import { workspacesView } from "./workspaces.js";

const IN_A_WORKSPACE = new Map([
  ["endpoint", endpointView],
  ["deliveries", deliveriesView],
  ["delivery", deliveryView],
  ["events", eventsView],
  ["event", eventView],
  ["catalogue", catalogueView],
  ["activity", activityView],
]);
const FOR_OPERATORS = new Map([
  ["workspaces", workspacesView],
  ["catalogue", catalogueView],
]);

/**
 * @param {Page} page
 * @returns {(page: Page) => Promise<Screen>}
 */
export function viewFor({ workspace, query }) {
  const name = query.get("view") ?? "";
  return workspace ? (IN_A_WORKSPACE.get(name) ?? endpointsView) : (FOR_OPERATORS.get(name) ?? overviewView);
}
