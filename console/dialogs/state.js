// Pausing, enabling, verifying, retrying and deleting an endpoint.

/** @import { Page, Subscription } from "../types.js" */
import { send } from "../lib/api.js";
import { dialog } from "../lib/dialog.js";
import { el } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { toast } from "../lib/toast.js";
import { endpointName } from "../lib/widgets.js";
import { finish, pathOf } from "./common.js";
import { recover } from "./recovery.js";
import { showResult } from "./test-event.js";

/** @typedef {(page: Page, endpoint: Subscription) => Promise<void>} Action */

/** @type {Action} */
export async function setState(page, endpoint) {
  const isActive = endpoint.state === "active";
  const changed = await send("POST", `${pathOf(page, endpoint)}/${isActive ? "pause" : "resume"}`);
  await finish(page, isActive ? "Endpoint paused." : "Endpoint is active.");
  if (endpoint.state === "disabled") await recover(page, changed);
}

/** @type {Action} */
export async function verify(page, endpoint) {
  const result = await send("POST", `${pathOf(page, endpoint)}/verify`);
  await page.refresh();
  await showResult(result.succeeded ? "The endpoint is verified" : "The endpoint was not verified", result);
}

/** @type {Action} */
export async function retryNow(page, endpoint) {
  let [retried, cursor] = [0, null];
  do {
    /** @type {{ retried: number, nextCursor: null }} */
    const batch = await send("POST", `${pathOf(page, endpoint)}/retry`, { cursor });
    retried += batch.retried;
    cursor = batch.nextCursor;
  } while (cursor);
  await finish(page, `Trying ${count(retried, "delivery", "deliveries")} now.`);
}

/** @type {Action} */
export async function deleteEndpoint(page, endpoint) {
  const name = el("strong", {}, endpointName(endpoint));
  const body = () =>
    el("p", {}, "Nothing more is sent to ", name, ", and what is waiting is cancelled. This cannot be undone.");
  const submit = () => send("DELETE", pathOf(page, endpoint)).then(() => true);
  if (!(await dialog("Delete this endpoint?", body, { label: "Delete endpoint", style: "danger", submit }))) return;
  // A new page clears the toast, so this comes after it.
  addEventListener("hashchange", () => setTimeout(toast, 0, "Endpoint deleted."), { once: true });
  location.replace(page.link("endpoints"));
}
