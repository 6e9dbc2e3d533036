// The page is a function of the console's state. Preact changes only what differs, so drawing again
// keeps focus, selection, scrolling and what is open.

/** @import { Child } from "../types.js" */
/** @typedef {Record<string, any>} Attributes */
import { Fragment, h, render } from "../vendor/preact.js";

/**
 * Strings become text nodes. Nothing in the console parses HTML, so users' text stays text.
 * @param {string} tag
 * @param {Attributes} attributes Those that are false are left out.
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const given = Object.entries(attributes).filter(([name, value]) => value !== false || name === "checked");
  return h(tag, Object.fromEntries(given), ...children);
}

/** @type {() => Child} */
let root = () => null;

/** @param {() => Child} page */
export function mount(page) {
  root = page;
  document.body.replaceChildren();
}

export function redraw() {
  render(h(Fragment, null, root()), document.body);
}

const ICONS = {
  alert: "M8 4v5M8 12v.01",
  arrow: "M2.5 8h11M9.5 4l4 4-4 4",
  back: "M10 3.5 5.5 8l4.5 4.5",
  check: "M3.5 8.5l3 3 6-7",
  clock: "M8 5v3l2 1.5M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0",
  cross: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  plus: "M8 3v10M3 8h10",
  search: "M10.5 10.5 14 14M12 7A5 5 0 1 1 2 7a5 5 0 0 1 10 0",
};

/** @typedef {keyof typeof ICONS} Icon */

/** @param {Icon} name */
export function icon(name) {
  return el("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, el("path", { d: ICONS[name] }));
}
