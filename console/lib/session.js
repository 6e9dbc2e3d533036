// The token arrives in the URL's fragment, which browsers send to no server. It then moves to the
// history entry: that survives a reload, works where a frame is denied storage, and is not shared
// between two frames as sessionStorage is.

/** @import { Caller } from "../types.js" */
import { encode, get, useToken } from "./api.js";

/** @type {{ token: string, theme: string }} */
let saved = history.state ?? { token: "", theme: "" };
/** @type {{ token: string, caller: Caller } | null} */
let known = null;

/** Links name this tab, so that one opened in another can ask it for the token, and a copied one holds none. */
export const TAB = randomId();
const tabs = new BroadcastChannel("console");

export function randomId() {
  return crypto.getRandomValues(new BigUint64Array(2)).join("-");
}

/** @param {Partial<typeof saved>} changes */
function save(changes) {
  saved = { ...saved, ...changes };
  history.replaceState(saved, "");
  document.documentElement.dataset.theme = saved.theme;
}

/** @param {string} tab */
function askForToken(tab) {
  return new Promise((resolve) => {
    setTimeout(resolve, 2000);
    tabs.addEventListener("message", ({ data }) => data.to === TAB && resolve(save(data.saved)));
    tabs.postMessage({ from: TAB, asks: tab });
  });
}

/** Returns the fragment's parameters, and takes the token and theme out of the address. */
export async function readAddress() {
  const query = new URLSearchParams(location.hash.slice(1));
  const [token, theme, tab] = ["token", "theme", "tab"].map((name) => {
    const value = query.get(name);
    query.delete(name);
    return value?.trim();
  });
  history.replaceState(null, "", `#${query}`);
  save({ token: token ?? saved.token, theme: theme ?? saved.theme });
  if (tab && !saved.token) await askForToken(tab);
  return { query, hasToken: token !== undefined };
}

/** @param {() => void} onRenewal Called when the page around the frame has sent a new token. */
export function shareToken(onRenewal) {
  tabs.addEventListener("message", ({ data }) => data.asks === TAB && tabs.postMessage({ to: data.from, saved }));
  if (parent === window) return;
  // Only an origin that the policy names can be the parent.
  addEventListener("message", ({ source, data }) => {
    if (source !== parent || typeof data?.token !== "string") return;
    save({ token: data.token.trim() });
    onRenewal();
  });
  // Browsers keep a frame's channel apart from a tab's.
  /** @param {MouseEvent} event */
  const openTab = (event) => {
    const link = event.target instanceof Element && event.target.closest("a[href^='#']");
    if (!(link instanceof HTMLAnchorElement) || !(event.ctrlKey || event.metaKey || event.button === 1)) return;
    event.preventDefault();
    open(`${link.href}&${encode(saved)}`, "_blank", "noopener");
  };
  addEventListener("click", openTab);
  addEventListener("auxclick", openTab);
}

/** @returns {Promise<Caller | "no token" | "lasting key">} */
export async function identify() {
  const { token } = saved;
  if (!token) return "no token";
  if (known?.token === token) return known.caller;
  known = null;
  useToken(token);
  /** @type {Caller} */
  const caller = await get("caller");
  if (token !== saved.token) return identify();
  if (!caller.expiresAt) {
    save({ token: "" });
    useToken("");
    return "lasting key";
  }
  known = { token, caller };
  return caller;
}

/** Whose token this is, as it claims. It is read only to tell a renewal from a change of workspace at once. */
export function holder() {
  try {
    const claims = JSON.parse(atob((saved.token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/")));
    return JSON.stringify([claims.kind, claims.workspace]);
  } catch {
    return "";
  }
}
