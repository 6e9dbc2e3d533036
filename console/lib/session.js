// The token arrives in the URL's fragment, which browsers send to no server. It then moves to the
// history entry: that survives a reload, works where a frame is denied storage, and is not shared
// between two frames as sessionStorage is.

/** @import { Caller } from "../types.js" */
import { signIn } from "./api.js";

/** @type {{ token: string, theme: string }} */
let saved = history.state ?? { token: "", theme: "" };
/** @type {{ token: string, caller: Caller } | null} */
let known = null;

/** Returns the fragment's parameters, and takes the token and theme out of the address. */
export function readAddress() {
  const query = new URLSearchParams(location.hash.slice(1));
  saved = { token: query.get("token")?.trim() ?? saved.token, theme: query.get("theme") ?? saved.theme };
  query.delete("token");
  query.delete("theme");
  history.replaceState(saved, "", `#${query}`);
  document.documentElement.dataset.theme = saved.theme;
  return query;
}

/** @returns {Promise<Caller | "no token" | "lasting key">} */
export async function identify() {
  const { token } = saved;
  if (!token) return "no token";
  if (known?.token === token) return known.caller;
  known = null;
  const caller = await signIn(token);
  if (token !== saved.token) return identify();
  if (!caller.expiresAt) {
    saved = { ...saved, token: "" };
    history.replaceState(saved, "");
    return "lasting key";
  }
  known = { token, caller };
  return caller;
}
