/** @import { Page, Subscription } from "../types.js" */
import { redraw } from "../lib/dom.js";
import { toast } from "../lib/toast.js";
import { messageOf } from "../lib/wording.js";

/**
 * @param {Page} page
 * @param {Subscription} endpoint
 */
export function pathOf(page, endpoint) {
  return `${page.root}/subscriptions/${endpoint.id}`;
}

/**
 * @param {Page} page
 * @param {string} message
 */
export async function finish(page, message) {
  await page.refresh();
  toast(message);
}

/**
 * A result that follows what the user types. It is never that of an earlier text.
 * @template Value
 * @param {(isCurrent: () => boolean) => Promise<Value>} load
 */
export function livePreview(load) {
  let [latest, timer] = [0, 0];
  const preview = {
    /** @type {Value | undefined} */
    value: undefined,
    problem: "",
    update(delay = 250) {
      const mine = ++latest;
      const isCurrent = () => mine === latest;
      Object.assign(preview, { value: undefined, problem: "" });
      clearTimeout(timer);
      timer = setTimeout(async () => {
        const result = await load(isCurrent).then(
          (value) => ({ value }),
          (error) => ({ problem: messageOf(error) }),
        );
        if (isCurrent()) Object.assign(preview, result);
        redraw();
      }, delay);
    },
    stop() {
      latest++;
      clearTimeout(timer);
    },
  };
  preview.update(0);
  return preview;
}
