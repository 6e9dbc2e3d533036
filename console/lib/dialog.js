/** @import { Child } from "../types.js" */
import { form } from "./controls.js";
import { el, redraw } from "./dom.js";
import { FieldError, messageOf } from "./wording.js";

/**
 * @template Result
 * @typedef {object} Options
 * @property {string} [label] Of the button that submits.
 * @property {() => Promise<Result>} [submit] Without it, the dialog only tells something.
 * @property {() => void} [stop] Asks a long `submit` to end early. Without it, one that has begun cannot be cancelled.
 * @property {boolean} [isSecret] Only its button closes it.
 * @property {"danger" | "wide"} [style]
 */

/** @type {Set<{ draw: () => Child, leave: () => void }>} */
const open = new Set();
let opened = 0;

export function dialogs() {
  return [...open].map((box) => box.draw());
}

/** A question belongs to the page that asked it. A secret, and a request that is under way, stay. */
export function leaveDialogs() {
  for (const box of open) box.leave();
}

/** For a change of workspace. What they were doing never resolves, so no answer of the last one is shown. */
export function abandonDialogs() {
  open.clear();
}

/** @param {string} id */
function reveal(id) {
  const control = document.getElementById(id);
  control?.closest("details")?.setAttribute("open", "");
  control?.focus();
}

/**
 * Shows a modal dialog. It stays open with the error when `submit` fails.
 * @template Result
 * @param {string} title
 * @param {() => Child} body
 * @param {Options<Result>} options
 * @returns {Promise<Result | undefined>} What `submit` gave, or nothing if the dialog was dismissed.
 */
export function dialog(title, body, { label = "Done", submit, stop, isSecret, style } = {}) {
  const id = `dialog-${++opened}`;
  const element = () => /** @type {HTMLDialogElement | null} */ (document.getElementById(id));
  let isBusy = false;
  let problem = "";
  return new Promise((resolve) => {
    /** @param {Result} [result] */
    function close(result) {
      if (!open.delete(box)) return;
      element()?.close();
      redraw();
      resolve(result);
    }

    async function confirm() {
      if (isBusy) return;
      [isBusy, problem] = [true, ""];
      redraw();
      try {
        close(await submit?.());
      } catch (error) {
        [isBusy, problem] = [false, messageOf(error)];
        redraw();
        if (error instanceof FieldError) reveal(error.id);
      }
    }

    function dismiss() {
      if (isBusy) stop?.();
      else if (!isSecret) close();
    }

    /** @param {Event} event */
    function onEscape(event) {
      if (event instanceof KeyboardEvent && event.key !== "Escape") return;
      event.preventDefault();
      dismiss();
    }

    function onInput() {
      problem = "";
      redraw();
    }

    function draw() {
      const cancel = { type: "button", class: "button", onClick: dismiss, "aria-disabled": isBusy && !stop && "true" };
      const actions = [
        submit && el("button", cancel, isBusy && stop ? "Stop" : "Cancel"),
        el("button", { class: `button primary ${style}`, "aria-disabled": isBusy && "true" }, label),
      ];
      // A browser may close a dialog whatever its page says.
      const onClose = () => open.has(box) && element()?.showModal();
      return el(
        "dialog",
        {
          id,
          key: id,
          class: style,
          "aria-labelledby": `${id}-title`,
          onKeyDown: onEscape,
          onCancel: onEscape,
          onClose,
        },
        form(
          { onInput },
          confirm,
          el("h2", { id: `${id}-title` }, title),
          el("div", { class: "dialog-body" }, body()),
          el(
            "div",
            { class: "dialog-foot" },
            el("p", { class: "problem", role: "alert" }, problem || null),
            el("p", { class: "waiting", role: "status" }, isBusy && !stop && "Sent, so it can no longer be cancelled…"),
            el("div", { class: "actions" }, actions),
          ),
        ),
      );
    }

    const box = { draw, leave: () => isBusy || isSecret || close() };
    open.add(box);
    redraw();
    element()?.showModal();
  });
}
