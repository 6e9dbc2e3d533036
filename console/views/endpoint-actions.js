/** @import { Page, Subscription, TestResult } from "../types.js" */
import { send } from "../lib/api.js";
import { copyButton, dialog, field, input, select, toast } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { explainAttempt } from "../lib/explain.js";
import { count, fromLocalInput, milliseconds, toLocalInput } from "../lib/format.js";
import { notice, outcome, verbatim } from "../lib/widgets.js";
import { endpointForm } from "./endpoint-form.js";

const WEEK_MS = 7 * 86_400_000;

/** @param {string} secret */
function showSecret(secret) {
  const box = verbatim("Signing secret", secret);
  return dialog("Save the signing secret", [
    el(
      "p",
      {},
      "It will not be shown again. Your server uses it to verify requests, with any Standard Webhooks library.",
    ),
    el("div", { class: "secret" }, box, copyButton(box)),
  ]);
}

/** @param {Page} page */
export async function addEndpoint(page) {
  const { fields, save } = endpointForm();
  const submit = () => save("POST", `${page.root}/subscriptions`);
  /** @type {{ id: string, secret: string } | undefined} */
  const added = await dialog("Add an endpoint", fields, { label: "Add endpoint", submit });
  if (!added) return;
  await showSecret(added.secret);
  location.assign(page.link("endpoint", { id: added.id }));
}

/**
 * The API recovers one bounded batch a call.
 * @param {string} path
 * @param {string} since
 * @param {HTMLElement} progress Closing its dialog stops the work after the current batch.
 */
async function recoverInBatches(path, since, progress) {
  let queued = 0;
  let cursor;
  do {
    /** @type {{ queued: number, nextCursor: string | null }} */
    const batch = await send("POST", `${path}/recover`, { since, cursor });
    queued += batch.queued;
    cursor = batch.nextCursor;
    progress.textContent = `${count(queued, "delivery", "deliveries")} queued`;
  } while (cursor && progress.isConnected);
  if (cursor) return `Stopped early. ${progress.textContent}.`;
  return queued > 0 ? `${progress.textContent}.` : "Nothing was missed since then.";
}

/**
 * @param {Page} page
 * @param {Subscription} endpoint
 */
export function endpointActions(page, endpoint) {
  const path = `${page.root}/subscriptions/${endpoint.id}`;

  /** @param {string} message */
  async function finish(message) {
    await page.refresh();
    toast(message);
  }

  return {
    async edit() {
      const { fields, save } = endpointForm(endpoint);
      const submit = () => save("PATCH", path);
      if (await dialog("Edit endpoint", fields, { label: "Save changes", submit })) await finish("Changes saved.");
    },

    async pause() {
      await send("POST", `${path}/pause`);
      await finish("Endpoint paused.");
    },

    async resume() {
      await send("POST", `${path}/resume`);
      await finish("Endpoint is active.");
    },

    async test() {
      /** @type {TestResult} */
      const { succeeded, category, status, durationMs } = await send("POST", `${path}/test`);
      await page.refresh();
      const text = succeeded ? `It answered in ${milliseconds(durationMs ?? 0)}.` : explainAttempt(category, status)[1];
      const title = succeeded ? "The test event arrived" : "The test event failed";
      await dialog(title, notice(succeeded ? "good" : "bad", outcome(category, status), text));
    },

    async rotate() {
      const grace = select(
        "grace",
        [
          ["86400", "In 24 hours"],
          ["3600", "In 1 hour"],
          ["0", "Now"],
        ],
        null,
      );
      const hint = "Until then requests are signed with both secrets, so your server can switch without missing any.";
      const submit = () => send("POST", `${path}/rotate-secret`, { graceSeconds: Number(grace.value) });
      const body = field("Retire the current secret", grace, hint);
      const rotated = await dialog("Rotate the signing secret", body, { label: "Rotate secret", submit });
      if (rotated) await showSecret(rotated.secret);
    },

    async recover() {
      // An event is published before it first fails, so the suggested time lies ahead of the failures.
      const beforeFailures = endpoint.failingSince ? Date.parse(endpoint.failingSince) - 3_600_000 : Date.now();
      const value = toLocalInput(Math.min(beforeFailures, Date.now() - WEEK_MS));
      const since = input("recover-since", { type: "datetime-local", value, required: true });
      const progress = el("p", { role: "status" });
      const body = [
        el("p", {}, "Failed deliveries, and events missed while the endpoint was disabled, are sent again."),
        field("Events published since", since, "In your local time."),
        progress,
      ];
      const submit = () => recoverInBatches(path, fromLocalInput(since.value), progress);
      const summary = await dialog("Recover missed events", body, { label: "Recover", submit });
      if (summary) await finish(summary);
    },

    async remove() {
      const url = el("strong", {}, endpoint.url);
      const body = el(
        "p",
        {},
        "Nothing more is sent to ",
        url,
        ", and what is waiting is cancelled. This cannot be undone.",
      );
      const submit = () => send("DELETE", path).then(() => true);
      if (!(await dialog("Delete this endpoint?", body, { label: "Delete endpoint", style: "danger", submit }))) return;
      location.assign(page.link("endpoints"));
      toast("Endpoint deleted.");
    },
  };
}
