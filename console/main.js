// Reads the address, loads the view that it names and draws it. The console is a client of the
// public API: it hides what a caller may not do, and the server decides.

/** @import { Caller, Page, Screen } from "./types.js" */
import { encode } from "./lib/api.js";
import { el, nodes, region } from "./lib/dom.js";
import { updateRelativeTimes } from "./lib/format.js";
import { identify, readAddress } from "./lib/session.js";
import { deliveriesView } from "./views/deliveries.js";
import { deliveryView } from "./views/delivery.js";
import { endpointView } from "./views/endpoint.js";
import { endpointsView } from "./views/endpoints.js";
import { masthead } from "./views/masthead.js";
import { overviewView } from "./views/overview.js";
import { failureScreen, refusalScreen } from "./views/problems.js";

const VIEWS = new Map([
  ["endpoint", endpointView],
  ["deliveries", deliveriesView],
  ["delivery", deliveryView],
]);

const main = region("main");
let latestLoad = 0;
let timer = 0;
/** @type {Screen["live"]} */
let shown;

/**
 * @param {Caller} caller
 * @param {URLSearchParams} query
 * @returns {Page}
 */
function pageFor(caller, query) {
  const workspace = caller.workspaceId ?? query.get("workspace") ?? "";
  return {
    caller,
    workspace,
    query,
    root: `workspaces/${encodeURIComponent(workspace)}`,
    link: (view, parameters) => `#${encode({ view, workspace: caller.workspaceId ? null : workspace, ...parameters })}`,
    refresh: () => show("action"),
  };
}

/** @returns {Promise<{ screen: Screen, page?: Page }>} */
async function load() {
  const query = readAddress();
  let page;
  try {
    const caller = await identify();
    if (typeof caller === "string") return { screen: refusalScreen(caller) };
    page = pageFor(caller, query);
    const view = page.workspace ? (VIEWS.get(query.get("view") ?? "") ?? endpointsView) : overviewView;
    return { page, screen: await view(page) };
  } catch (error) {
    return { page, screen: failureScreen(error, page, () => show("action")) };
  }
}

/** Drawing again now would take away what the user is typing, reading or copying. */
function isUserBusy() {
  const inUse = document.querySelector("dialog, details[open], form:focus-within, pre:focus");
  return document.hidden || inUse !== null || getSelection()?.type === "Range";
}

/**
 * @param {Screen} screen
 * @param {Page | undefined} page
 * @param {boolean} isNewPlace
 */
function draw(screen, page, isNewPlace) {
  const focused = document.activeElement;
  document.title = `${screen.title} · Webhooks`;
  region("masthead").replaceChildren(...nodes(page && masthead(page)));
  main.replaceChildren(...nodes(screen.content));
  shown = screen.live;
  // Focus moves only if it was on something just replaced, so a frame never takes it from the page around it.
  const successor = focused?.isConnected
    ? null
    : (document.getElementById(focused?.id ?? "") ?? main.querySelector("h1"));
  successor?.focus({ preventScroll: true });
  if (isNewPlace) scrollTo(0, 0);
}

/** @param {"navigation" | "action" | "timer"} cause */
async function show(cause) {
  const thisLoad = ++latestLoad;
  const inBackground = cause === "timer";
  clearTimeout(timer);
  if (!inBackground) main.ariaBusy = "true";
  const loaded = inBackground && isUserBusy() ? null : await load();
  if (thisLoad !== latestLoad) return;
  if (loaded) {
    const isUnchanged = JSON.stringify(loaded.screen.live) === JSON.stringify(shown);
    const canWait = inBackground && (isUnchanged || isUserBusy());
    if (!canWait) draw(loaded.screen, loaded.page, cause === "navigation");
  }
  main.ariaBusy = "false";
  if (shown) timer = setTimeout(show, shown.afterSeconds * 1000, "timer");
}

main.append(el("p", { class: "loading" }, "Loading…"));
addEventListener("hashchange", () => show("navigation"));
setInterval(updateRelativeTimes, 1000);
show("navigation");
