/** @import { Page, Subscription } from "../types.js" */
import { send } from "../lib/api.js";
import { fieldsOf } from "../lib/controls.js";
import { dialog } from "../lib/dialog.js";
import { el, redraw } from "../lib/dom.js";
import { count, fromLocalInput, now, toLocalInput } from "../lib/format.js";
import { FieldError } from "../lib/wording.js";
import { finish, livePreview, pathOf } from "./common.js";

const WEEK_MS = 7 * 86_400_000;

/** @param {number} amount */
const deliveries = (amount) => count(amount, "delivery", "deliveries");

/**
 * @param {Page} page
 * @param {Subscription} endpoint
 */
export async function recover(page, endpoint) {
  const outage = endpoint.lastOutageSince;
  const draft = { since: toLocalInput(outage ?? now() - WEEK_MS), until: "", again: false };
  let progress = "";
  let isStopped = false;

  /**
   * The API handles one bounded batch a call.
   * @param {boolean} dryRun
   * @param {() => boolean} goesOn
   */
  async function walk(dryRun, goesOn) {
    const [since, until] = [fromLocalInput(draft.since), fromLocalInput(draft.until) || null];
    if (!since) throw new FieldError("since", "Give a date and a time to begin at.");
    // A field that is half filled in reads as empty.
    if (document.querySelector("#until:invalid"))
      throw new FieldError("until", "Give a date and a time, or leave it empty.");
    if (until && until <= since) throw new FieldError("until", "The end must be later than the beginning.");
    const request = { since, until, includeSucceeded: draft.again, dryRun };
    let [queued, cursor] = [0, null];
    do {
      /** @type {{ queued: number, nextCursor: null }} */
      const batch = await send("POST", `${pathOf(page, endpoint)}/recover`, { ...request, cursor });
      queued += batch.queued;
      cursor = batch.nextCursor;
      if (goesOn()) progress = dryRun ? `Counting: ${deliveries(queued)} so far…` : `${deliveries(queued)} queued…`;
      redraw();
    } while (cursor && goesOn());
    return { queued, isWhole: !cursor };
  }

  const counted = livePreview((isCurrent) => walk(true, isCurrent));
  const changed = () => {
    progress = "";
    counted.update();
  };
  const { text, check } = fieldsOf(draft);
  const body = () => [
    el("p", {}, "This sends what failed, what waits for a retry, and what was missed while the endpoint was disabled."),
    el(
      "div",
      { class: "pair" },
      text("since", "Events published since", {
        type: "datetime-local",
        changed,
        hint: outage && "First set to when the last outage began.",
      }),
      text("until", "Until", { type: "datetime-local", changed, hint: "Leave it empty for now." }),
    ),
    check("again", "Also send again what succeeded", { changed }),
    el(
      "p",
      { role: "status", class: "tally" },
      counted.problem || (counted.value ? `${deliveries(counted.value.queued)} to send.` : progress || "Counting…"),
    ),
  ];
  const submit = () => {
    counted.stop();
    [counted.value, isStopped] = [undefined, false];
    return walk(false, () => !isStopped).catch((error) => {
      changed();
      throw error;
    });
  };
  const stop = () => {
    isStopped = true;
  };
  const done = await dialog("Recover missed events", body, { label: "Recover", submit, stop });
  counted.stop();
  if (!done) return;
  const summary =
    done.queued > 0 || !done.isWhole ? `${deliveries(done.queued)} queued.` : "Nothing was missed in that period.";
  await finish(page, done.isWhole ? summary : `Stopped early. ${summary}`);
}
