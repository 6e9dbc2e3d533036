// Lists that are read a page at a time. The address holds the cursor of each page so far, which gives a way back.

/** @import { List, Page, Parameters } from "../types.js" */
import { firstMatches } from "./api.js";
import { button } from "./controls.js";
import { el } from "./dom.js";

/** @param {Page} page */
function trail({ query }) {
  return query.get("pages")?.split(",") ?? [];
}

/** @param {Page} page */
export function cursorOf(page) {
  return trail(page).at(-1);
}

/**
 * @param {Page} page
 * @param {List<unknown>} list
 * @param {[back: string, on: string]} labels
 */
export function pager(page, { nextCursor }, labels = ["Newer", "Older"]) {
  const cursors = trail(page);
  if (cursors.length === 0 && !nextCursor) return null;
  /** @type {(label: string, pages: string[]) => import("../types.js").Child} */
  const link = (label, pages) => {
    const href = page.link("", { ...Object.fromEntries(page.query), pages: pages.join(",") });
    return el("a", { id: `page-${label}`, key: label, class: "button", href }, label);
  };
  return el(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    cursors.length > 0 && link(labels[0], cursors.slice(0, -1)),
    nextCursor && link(labels[1], [...cursors, nextCursor]),
  );
}

/** @param {string} id */
function justAfter(id) {
  return (BigInt(`0x${id.replaceAll("-", "")}`) + 1n).toString(16).padStart(32, "0");
}

/**
 * A page of history whose rows stay where they are. They are kept up to date, and newer ones wait behind a button.
 * @param {Page} page
 * @param {string} path
 * @param {Parameters} parameters
 * @returns {Promise<List<any> & { showNew: import("../types.js").Child }>}
 */
export async function history(page, path, parameters) {
  const { place } = page;
  const [cursor, top] = [cursorOf(page), place.topRow];
  const [list, newest] = await Promise.all([
    firstMatches(path, { limit: 25, ...parameters, cursor: cursor ?? (top && justAfter(top)) }),
    top ? firstMatches(path, { ...parameters, limit: 1 }, 1) : null,
  ]);
  if (top && list.data.length === 0) {
    place.topRow = undefined;
    return history(page, path, parameters);
  }
  if (!cursor) place.topRow = top ?? list.data[0]?.id;
  const hasNew = top && newest?.data[0]?.id > top;
  return { ...list, showNew: hasNew && button("Show new", page.refresh, { style: "small" }) };
}
