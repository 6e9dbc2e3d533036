/** @import { Child } from "../types.js" */
/** @import { Icon } from "./dom.js" */
/** @typedef {"good" | "bad" | "warn" | "info" | "neutral"} Tone */
import { el, icon } from "./dom.js";
import { explainAttempt } from "./explain.js";

/**
 * @param {Child} title
 * @param {{ summary?: Child, actions?: Child, back?: [label: string, href: string], badge?: Child }} parts
 */
export function heading(title, { summary, actions, back, badge }) {
  return [
    back && el("a", { class: "back", href: back[1] }, icon("back"), back[0]),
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
 */
export function notice(tone, title, text) {
  return el("div", { class: `notice ${tone}` }, el("strong", {}, title), el("p", {}, text));
}

/**
 * Stands where content would be, and says what to do next.
 * @param {Icon} symbol
 * @param {HTMLElement} title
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
 * @param {[heading: string, cell: (row: Row) => Child, style?: string][]} columns
 */
export function table(rows, columns) {
  const headings = columns.map(([label, , style]) => el("th", { scope: "col", class: style }, label));
  const cells = (/** @type {Row} */ row) => columns.map(([, cell, style]) => el("td", { class: style }, cell(row)));
  const body = rows.map((row) => el("tr", {}, cells(row)));
  return el("table", {}, el("thead", {}, el("tr", {}, headings)), el("tbody", {}, body));
}

/**
 * The link that a whole table row stands for, with a second line under it.
 * @param {string} id
 * @param {string} href
 * @param {string} label
 * @param {string | null} detail
 */
export function rowLink(id, href, label, detail) {
  return [el("a", { id, href, class: "row-link" }, label), detail && el("div", { class: "detail" }, detail)];
}

/**
 * @param {(cursor: string | null) => string} linkTo
 * @param {string | null} cursor
 * @param {string | null} nextCursor
 */
export function pager(linkTo, cursor, nextCursor) {
  if (!cursor && !nextCursor) return null;
  return el(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    cursor && el("a", { class: "button", href: linkTo(null) }, "Newest"),
    nextCursor && el("a", { class: "button", href: linkTo(nextCursor) }, "Older"),
  );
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
 */
export function verbatim(label, text) {
  return el("pre", { tabindex: 0, role: "group", "aria-label": label }, text);
}
