// A list's filter form. What is typed stays in the place's draft until it is applied.

/** @import { Child, Page, Parameters } from "../types.js" */
import { form } from "../lib/controls.js";
import { el } from "../lib/dom.js";

/** @param {string} text */
export function isId(text) {
  return /^[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}$/i.test(text);
}

/**
 * @param {Page} page
 * @param {() => string} address Where the draft leads.
 * @param {Child} fields
 * @param {Child} [action]
 */
export function filterForm(page, address, fields, action) {
  const apply = () => {
    const href = address();
    if (href.replace(/&tab=.*/, "") === location.hash) return void page.refresh().catch(() => {});
    // Coming back must show this address's own filters.
    page.place.draft = {};
    location.assign(href);
  };
  return form(
    { class: "filters", "aria-label": "Filters" },
    apply,
    el("div", {}, fields),
    el("div", { class: "actions" }, action, el("button", { id: "apply", class: "button" }, "Apply filters")),
  );
}

/**
 * @param {Page} page
 * @param {string[]} names
 * @returns {Parameters}
 */
export function filtersOf({ query }, names) {
  return Object.fromEntries(names.map((name) => [name, query.get(name)?.trim()]));
}
