// Buttons and fields. A form's values live in a plain object, its draft, which outlasts every redraw.

/** @import { Child } from "../types.js" */
/** @import { Attributes, Icon } from "./dom.js" */
import { el, icon, redraw } from "./dom.js";
import { dismissToast, toast } from "./toast.js";
import { Abandoned, messageOf } from "./wording.js";

const DOUBLE_CLICK = { milliseconds: 500, pixels: 8 };

/** The second click of a pair may land on what the first has put there, so it is dropped, as is a held Enter. */
export function ignoreRepeats() {
  /** @type {MouseEvent | undefined} */
  let last;
  /** @param {MouseEvent} click */
  const filter = (click) => {
    const isSoon = last && click.timeStamp - last.timeStamp < DOUBLE_CLICK.milliseconds;
    if (
      last &&
      isSoon &&
      Math.hypot(click.screenX - last.screenX, click.screenY - last.screenY) < DOUBLE_CLICK.pixels
    ) {
      click.preventDefault();
      click.stopPropagation();
    } else {
      last = click.target instanceof Element && click.target.closest("button, a") ? click : undefined;
    }
  };
  addEventListener("click", filter, true);
  addEventListener("keydown", (key) => {
    // A key also makes a click, which Firefox does not mark as such.
    last = undefined;
    if (key.repeat && ["Enter", " "].includes(key.key) && key.target instanceof HTMLButtonElement) key.preventDefault();
  });
}

/** The ids of the buttons whose work is under way. */
const busy = new Set();
let lastPress = { name: "", label: "", at: 0 };

/** Another page's buttons of the same names are not busy. */
export function forgetPresses() {
  busy.clear();
}

/**
 * Ignores further presses until its work is done. `disabled` would do that too, but would drop the keyboard's focus.
 * @param {string} label
 * @param {() => unknown} work
 * @param {{ id?: string, style?: "primary" | "danger" | "small", symbol?: Icon }} options
 */
export function button(label, work, { id, style, symbol } = {}) {
  const name = id ?? label;
  const press = async () => {
    // A second Enter must not reach what the first has turned the button into.
    const hasTurned = lastPress.name === name && lastPress.label !== label;
    if (busy.has(name) || (hasTurned && performance.now() - lastPress.at < DOUBLE_CLICK.milliseconds)) return;
    lastPress = { name, label, at: performance.now() };
    busy.add(name);
    dismissToast();
    try {
      await work();
    } catch (error) {
      if (!(error instanceof Abandoned)) toast(messageOf(error), "bad");
    }
    busy.delete(name);
    redraw();
  };
  const attributes = { id, key: name, type: "button", class: `button ${style ?? ""}`, onClick: press };
  return el("button", { ...attributes, "aria-disabled": busy.has(name) && "true" }, symbol && icon(symbol), label);
}

/**
 * @param {string} label
 * @param {() => unknown} work
 */
export function removeButton(label, work) {
  const onClick = () => {
    work();
    redraw();
  };
  return el("button", { type: "button", class: "button", "aria-label": label, onClick }, icon("cross"));
}

let copied = { id: "", message: "" };

/** @param {string} id Of the element whose text it copies. */
export function copyButton(id) {
  const copy = async () => {
    const source = /** @type {HTMLElement} */ (document.getElementById(id));
    try {
      await navigator.clipboard.writeText(source.textContent);
      copied = { id, message: "Copied" };
    } catch {
      // A frame has no clipboard unless the page around it allows one.
      getSelection()?.selectAllChildren(source);
      copied = { id, message: "Selected: press Ctrl+C or ⌘C" };
    }
    setTimeout(() => Object.assign(copied, { id: "" }), 3000);
  };
  const result = el("span", { class: "muted", role: "status" }, copied.id === id && copied.message);
  return el("div", { class: "copy" }, result, button("Copy", copy, { style: "small" }));
}

/** @typedef {Record<string, any>} Draft */
/** @typedef {Attributes & { changed?: () => void }} Options */

/**
 * @param {Draft} draft
 * @param {string} name
 * @param {Options} options
 */
function bound(draft, name, { changed, ...attributes }) {
  const property = attributes.type === "checkbox" ? "checked" : "value";
  /** @param {{ currentTarget: HTMLInputElement }} event */
  const onInput = ({ currentTarget }) => {
    draft[name] = currentTarget[property];
    changed?.();
    redraw();
  };
  return { id: name, [property]: draft[name] ?? "", onInput, ...attributes };
}

/** @type {(draft: Draft, name: string, options?: Options) => Child} */
export const input = (draft, name, options = {}) =>
  el(
    options.rows ? "textarea" : "input",
    bound(draft, name, { autocomplete: "off", autocapitalize: "off", spellcheck: 0, ...options }),
  );

/** @type {(draft: Draft, name: string, choices: [value: string, label: string][], options?: Options) => Child} */
export const select = (draft, name, choices, options = {}) =>
  el(
    "select",
    bound(draft, name, options),
    choices.map(([value, label]) => el("option", { value, key: value }, label)),
  );

/**
 * Makes a draft's labelled fields.
 * @param {Draft} draft
 */
export function fieldsOf(draft) {
  /** @type {(label: Child, options: Options, control: (options: Options) => Child) => Child} */
  const field = (label, { hint, ...options }, control) =>
    el(
      "div",
      { class: options.type === "checkbox" ? "field checkbox" : "field", key: options.id },
      el("label", { for: options.id }, label),
      control({ ...options, "aria-describedby": Boolean(hint) && `${options.id}-hint` }),
      hint && el("p", { id: `${options.id}-hint`, class: "hint" }, hint),
    );
  return {
    /** @type {(name: string, label: Child, options?: Options) => Child} */
    text: (name, label, options) => field(label, { id: name, ...options }, (rest) => input(draft, name, rest)),
    /** @type {(name: string, label: Child, options?: Options) => Child} */
    check: (name, label, options) =>
      field(label, { id: name, type: "checkbox", ...options }, (rest) => input(draft, name, rest)),
    /** @type {(name: string, label: Child, choices: [string, string][], options?: Options) => Child} */
    choice: (name, label, choices, options) =>
      field(label, { id: name, ...options }, (rest) => select(draft, name, choices, rest)),
  };
}

/**
 * The browser's own checks are off: they stop a form without a word when the faulty field is out of sight.
 * @param {Attributes} attributes
 * @param {() => void} submit
 * @param {Child[]} children
 */
export function form(attributes, submit, ...children) {
  /** @param {Event} event */
  const onSubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return el("form", { ...attributes, noValidate: true, onSubmit }, ...children);
}
