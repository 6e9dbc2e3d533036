// Reads the address, loads the view that it names and keeps it current. The console is a client of the
// public API: it hides what a caller may not do, and the server decides.

/** @import { Caller, Page, Place, Screen } from "./types.js" */
import { ApiError, encode } from "./lib/api.js";
import { forgetPresses, ignoreRepeats } from "./lib/controls.js";
import { abandonDialogs, dialogs, leaveDialogs } from "./lib/dialog.js";
import { el, mount, redraw } from "./lib/dom.js";
import { holder, identify, readAddress, shareToken, TAB } from "./lib/session.js";
import { dismissToast, toastRegion } from "./lib/toast.js";
import { Abandoned, messageOf } from "./lib/wording.js";
import { viewFor } from "./views/index.js";
import { loadBrand, masthead, titleOf } from "./views/masthead.js";
import { failureScreen, refusalScreen } from "./views/problems.js";

/** @typedef {{ screen: Screen, page?: Page, place: Place, staleBecause?: string }} Shown */

/** @type {Map<string, Place>} What the user left behind at each address. */
const places = new Map();
/** @type {Place} */
let place = { address: "", draft: {} };
/** @type {Shown | undefined} */
let shown;
/** @type {HTMLAnchorElement | null} */
let followed = null;
let lastHolder = holder();
/** That of the last link which held a token. */
let linkAddress = "";
let latestLoad = 0;
let isLoading = true;
let timer = 0;

/**
 * @param {Caller} caller
 * @param {Place} place
 * @returns {Page}
 */
function pageFor(caller, place) {
  const query = new URLSearchParams(place.address);
  const workspace = caller.workspaceId ?? query.get("workspace") ?? "";
  return {
    caller,
    workspace,
    query,
    place,
    root: `workspaces/${encodeURIComponent(workspace)}`,
    canManage: caller.kind === "workspace" && caller.access === "manage",
    isOperator: caller.kind === "operator",
    link: (view, more) => `#${encode({ view, workspace: caller.workspaceId ? null : workspace, ...more, tab: TAB })}`,
    async whileHere(loading) {
      const loaded = await loading;
      requireCurrent(place);
      return loaded;
    },
    async refresh() {
      requireCurrent(place);
      place.topRow = undefined;
      await show();
      requireCurrent(place);
    },
  };
}

/** @param {Place} wanted */
function requireCurrent(wanted) {
  if (wanted !== place) throw new Abandoned();
}

/**
 * @param {Place} place
 * @returns {Promise<Shown>}
 */
async function load(place) {
  let page;
  try {
    const caller = await identify();
    if (typeof caller === "string") return { place, screen: refusalScreen(caller) };
    page = pageFor(caller, place);
    return { place, page, screen: await viewFor(page)(page) };
  } catch (error) {
    const isPassing = error instanceof ApiError && (error.status === 0 || error.status >= 500);
    if (isPassing && shown?.place === place && !shown.screen.isFailure)
      return { ...shown, staleBecause: messageOf(error) };
    return { place, page, screen: failureScreen(error, page, show) };
  }
}

async function show(inBackground = false) {
  const thisLoad = ++latestLoad;
  clearTimeout(timer);
  isLoading = !inBackground;
  redraw();
  const [loaded] = await Promise.all([load(place), brandLoaded]);
  if (thisLoad !== latestLoad) return;
  const [before, hadFocus] = [shown, document.activeElement !== document.body];
  [shown, isLoading] = [loaded, false];
  document.title = titleOf(loaded.screen, loaded.page);
  redraw();
  const isNewPlace = before !== undefined && before.place !== place;
  if (isNewPlace) scrollTo(0, place.scroll ?? 0);
  // A frame never takes the focus from the page around it.
  if (hadFocus && (document.activeElement === document.body || (isNewPlace && place.focus))) {
    const successor = (isNewPlace && document.getElementById(place.focus ?? "")) || document.querySelector("h1");
    successor?.focus({ preventScroll: true });
  }
  const { afterSeconds } = loaded.screen;
  if (afterSeconds) timer = setTimeout(() => document.hidden || show(true), afterSeconds * 1000);
}

/** Nothing of one workspace may stay on screen for the next. */
function forgetFormerHolder() {
  if (holder() === lastHolder) return false;
  lastHolder = holder();
  [shown, place] = [undefined, { address: "", draft: {} }];
  places.clear();
  abandonDialogs();
  forgetPresses();
  dismissToast();
  return true;
}

async function navigate() {
  // Only an entry that has been here before has a state.
  const isReturn = history.state !== null || followed?.classList.contains("back");
  if (shown) Object.assign(shown.place, { scroll: scrollY, focus: (followed ?? document.activeElement)?.id });
  followed = null;
  const { query, hasToken } = await readAddress();
  const address = query.toString();
  const isRenewal = hasToken && ["", linkAddress, place.address].includes(address);
  if (hasToken) linkAddress = address;
  if (!forgetFormerHolder() && shown && isRenewal) {
    history.replaceState(history.state, "", `#${place.address}`);
    return show(true);
  }
  const isSameView = shown?.page?.query.get("view") === query.get("view");
  const from = isSameView ? place.from : shown?.page && { title: shown.screen.title, address: place.address };
  place = (isReturn && places.get(address)) || { address, draft: {}, from };
  places.set(address, place);
  leaveDialogs();
  forgetPresses();
  dismissToast();
  return show();
}

const brandLoaded = loadBrand();
mount(() => [
  el("header", { id: "masthead" }, shown?.page && masthead(shown.page)),
  el(
    "main",
    { "aria-busy": String(isLoading) },
    el("div", { key: shown?.screen.title }, shown?.screen.draw() ?? el("p", { class: "loading" }, "Loading…")),
    el(
      "p",
      { class: "stale", role: "status" },
      shown?.staleBecause && `This may be out of date. ${shown.staleBecause}`,
    ),
  ),
  dialogs(),
  toastRegion(),
]);
history.scrollRestoration = "manual";
ignoreRepeats();
shareToken(() => {
  if (forgetFormerHolder()) history.replaceState(history.state, "", "#");
  show(true);
});
addEventListener("click", ({ target }) => {
  followed = target instanceof Element ? target.closest("a") : null;
});
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => document.hidden || show(true));
// Times such as "2 minutes ago" move on.
setInterval(redraw, 1000);
navigate();
