/** @import { Child } from "../types.js" */
/** @import { Attributes, Icon } from "./dom.js" */
import { messageOf } from "./api.js";
import { el, icon, region } from "./dom.js";

let toastTimer = 0;

/**
 * @param {string} message
 * @param {"good" | "bad"} tone A failure stays until it is dismissed.
 */
export function toast(message, tone = "good") {
  const dismiss = () => region("toast").replaceChildren();
  const close = el("button", { type: "button", "aria-label": "Dismiss", click: dismiss }, icon("cross"));
  region("toast").replaceChildren(el("div", { class: tone }, el("span", {}, message), close));
  clearTimeout(toastTimer);
  if (tone === "good") toastTimer = setTimeout(dismiss, 5000);
}

/**
 * Ignores further presses meanwhile. `disabled` would do that too, but would drop the keyboard's focus.
 * @param {HTMLElement} control
 * @param {() => unknown} work
 * @param {(message: string) => void} report
 */
async function whileBusy(control, work, report) {
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  try {
    await work();
  } catch (error) {
    report(messageOf(error));
  } finally {
    control.ariaDisabled = null;
  }
}

/**
 * @param {string} label
 * @param {() => unknown} work
 * @param {{ id?: string, style?: "primary" | "danger" | "small", symbol?: Icon }} options
 *   Focus returns to the button with the same id when the page is drawn again.
 */
export function button(label, work, { id, style, symbol } = {}) {
  const control = el("button", { id, type: "button", class: `button ${style ?? ""}` }, symbol && icon(symbol), label);
  control.addEventListener("click", () => whileBusy(control, work, (message) => toast(message, "bad")));
  return control;
}

/** @param {HTMLElement} source */
export function copyButton(source) {
  const result = el("span", { class: "muted", role: "status" });
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      result.textContent = "Copied";
    } catch {
      // A frame has no clipboard unless the page around it allows one.
      getSelection()?.selectAllChildren(source);
      result.textContent = "Selected: press Ctrl+C or ⌘C";
    }
  };
  return el("div", { class: "copy" }, result, button("Copy", copy, { style: "small" }));
}

/**
 * @param {string} label
 * @param {HTMLInputElement | HTMLSelectElement} control It needs an id.
 * @param {string} [hint]
 */
export function field(label, control, hint) {
  const hintId = `${control.id}-hint`;
  if (hint) control.setAttribute("aria-describedby", hintId);
  return el(
    "div",
    { class: control.type === "checkbox" ? "field checkbox" : "field" },
    el("label", { for: control.id }, label),
    control,
    hint && el("p", { id: hintId, class: "hint" }, hint),
  );
}

/**
 * @param {string} id
 * @param {Attributes} attributes
 */
export function input(id, attributes = {}) {
  return el("input", { id, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });
}

/**
 * @param {string} id
 * @param {[value: string, label: string][]} choices
 * @param {string | null} chosen
 */
export function select(id, choices, chosen) {
  const options = choices.map(([value, label]) => {
    const option = el("option", { selected: value === chosen }, label);
    option.value = value;
    return option;
  });
  return el("select", { id }, options);
}

/**
 * @param {Attributes} attributes
 * @param {() => void} submit
 * @param {Child[]} children
 */
export function form(attributes, submit, ...children) {
  const element = el("form", attributes, children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  return element;
}

/**
 * Shows a modal dialog. It stays open with the error when `submit` fails.
 * @template Result
 * @param {string} title
 * @param {Child} body
 * @param {{ label: string, submit: () => Promise<Result>, style?: "danger" }} [action]
 * @returns {Promise<Result | undefined>} What `submit` gave, or nothing if the dialog was dismissed.
 */
export function dialog(title, body, action) {
  const problem = el("p", { class: "problem", role: "alert" });
  const confirm = el("button", { class: `button primary ${action?.style ?? ""}` }, action?.label ?? "Done");
  const box = el("dialog", { "aria-labelledby": "dialog-title" });
  /** @type {Promise<Result | undefined>} */
  let result = Promise.resolve(undefined);
  const work = async () => {
    problem.textContent = "";
    result = action?.submit() ?? result;
    await result;
    box.close();
  };
  const cancel = action && button("Cancel", () => box.close());
  box.append(
    form(
      {},
      () => whileBusy(confirm, work, (message) => problem.replaceChildren(message)),
      el("h2", { id: "dialog-title" }, title),
      el("div", { class: "dialog-body" }, body),
      el("div", { class: "dialog-foot" }, problem, el("div", { class: "actions" }, cancel, confirm)),
    ),
  );
  document.body.append(box);
  box.showModal();
  // A question belongs to the page that asked it. A result, such as a secret, stays until it is dismissed.
  if (action) addEventListener("hashchange", () => box.close(), { once: true });
  return new Promise((resolve) => {
    box.addEventListener("close", () => {
      box.remove();
      // A request that was already sent still counts: its answer may hold a secret that is shown only once.
      resolve(result.catch(() => undefined));
    });
  });
}
