/** @import { Child, Page } from "../types.js" */
/** @import { Icon } from "./dom.js" */
/** @typedef {"good" | "bad" | "warn" | "info" | "neutral"} Tone */
import { el, icon } from "./dom.js";
import { explainAttempt } from "./explain.js";

/**
 * @param {Child} title
 * @param {{ summary?: Child, actions?: Child, back?: Child, badge?: Child }} parts
 */
export function heading(title, { summary, actions, back, badge }) {
  return [
    back,
    el(
      "div",
      { class: "heading" },
      el(
        "div",
        {},
        el("div", { class: "title" }, el("h1", { tabindex: -1 }, title), badge),
        summary && el("p", { class: "muted" }, summary),
      ),
      el("div", { class: "actions" }, actions),
    ),
  ];
}

/**
 * Leads to where the user came from, as it was left, or else to a list.
 * @param {Page} page
 * @param {string} title
 * @param {string} view
 */
export function backLink(page, title, view) {
  const { from } = page.place;
  const href = from
    ? page.link("", { workspace: null, ...Object.fromEntries(new URLSearchParams(from.address)) })
    : page.link(view);
  return el("a", { id: "back", class: "back", href }, icon("back"), from?.title ?? title);
}

/**
 * @param {string} label
 * @param {Child} value
 * @param {Child} detail
 */
export function figure(label, value, detail) {
  const parts = [el("dt", {}, label), el("dd", { class: "value" }, value), el("dd", { class: "hint" }, detail)];
  return el("div", { class: "card" }, parts);
}

/**
 * @param {string} title
 * @param {Child} body
 * @param {Child} [aside]
 */
export function card(title, body, aside) {
  return el("section", { class: "card" }, el("div", { class: "card-head" }, el("h2", {}, title), aside), body);
}

/**
 * @param {Tone} tone
 * @param {string} label
 */
export function badge(tone, label) {
  return el("span", { class: `badge ${tone}` }, label);
}

/**
 * @param {Tone} tone
 * @param {Child} title
 * @param {Child} text
 * @param {Child} [action]
 */
export function notice(tone, title, text, action) {
  return el("div", { class: `notice ${tone}` }, el("div", {}, el("strong", {}, title), el("p", {}, text)), action);
}

/**
 * Stands where content would be, and says what to do next.
 * @param {Icon} symbol
 * @param {Child} title
 * @param {Child} text
 * @param {Child} [action]
 */
export function placeholder(symbol, title, text, action) {
  const picture = el("span", { class: "symbol" }, icon(symbol));
  return el("div", { class: "placeholder" }, picture, title, el("p", { class: "muted" }, text), action);
}

/** @param {[term: string, value: Child][]} entries Those with no value are left out. */
export function facts(entries) {
  const rows = entries.map(([term, value]) => value && el("div", {}, el("dt", {}, term), el("dd", {}, value)));
  return el("dl", { class: "facts" }, rows);
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string} keyOf
 * @param {[heading: string, cell: (row: Row) => Child, style?: string][]} columns
 */
export function table(rows, keyOf, columns) {
  const headings = columns.map(([label, , style]) => el("th", { scope: "col", class: style }, label));
  const cells = (/** @type {Row} */ row) => columns.map(([, cell, style]) => el("td", { class: style }, cell(row)));
  const body = rows.map((row) => el("tr", { key: keyOf(row) }, cells(row)));
  return el("table", {}, el("thead", {}, el("tr", {}, headings)), el("tbody", {}, body));
}

/**
 * The link that a whole table row stands for, with a second line under it.
 * @param {string} id
 * @param {string} href
 * @param {string} label
 * @param {Child} detail
 */
export function rowLink(id, href, label, detail) {
  return [el("a", { id, href, class: "row-link" }, label), detail && el("div", { class: "detail" }, detail)];
}

/** @param {{ url: string | null, description: string, deleted?: boolean }} endpoint */
export function endpointName({ url, description, deleted }) {
  return `${description || url || "Pulled endpoint"}${deleted ? " (deleted)" : ""}`;
}

/** @param {[title: string, text: Child, control: Child][]} rows */
export function chores(rows) {
  const items = rows.map(([title, text, control]) =>
    el("li", { key: title }, el("div", {}, el("h3", {}, title), el("p", { class: "muted" }, text)), control),
  );
  return el("ul", { class: "chores" }, items);
}

/**
 * @param {string | null} category
 * @param {number | null} status
 */
export function outcome(category, status) {
  const [summary] = explainAttempt(category, status);
  return [summary, status ? [" ", el("code", { class: "chip" }, String(status))] : null];
}

/**
 * Text exactly as it is stored. The box takes focus so that the keyboard can scroll it.
 * @param {string} label
 * @param {string} text
 * @param {string} [id]
 */
export function verbatim(label, text, id) {
  return el("pre", { id, tabindex: 0, role: "group", "aria-label": label }, text);
}
