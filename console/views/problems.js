/** @import { Child, Page, Screen } from "../types.js" */
/** @import { Icon } from "../lib/dom.js" */
import { ApiError } from "../lib/api.js";
import { button } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { placeholder } from "../lib/widgets.js";
import { messageOf } from "../lib/wording.js";

/**
 * @param {Icon} symbol
 * @param {string} title
 * @param {Child} text
 * @param {() => Child} [action]
 * @returns {Screen}
 */
function screen(symbol, title, text, action) {
  return {
    title,
    isFailure: true,
    draw: () => placeholder(symbol, el("h1", { tabindex: -1 }, title), text, action?.()),
  };
}

/** @param {Page} [page] */
function howToGetALink(page) {
  const command = ["run ", el("code", {}, "hookspin console"), " for a new link."];
  if (page?.caller.kind === "operator") return ["Please ", command];
  const application = "Open the webhook settings in your application again.";
  return page ? application : [application, " If you operate this service, ", command];
}

/** @param {"no token" | "lasting key"} reason */
export function refusalScreen(reason) {
  if (reason === "no token") return screen("lock", "This page needs a link", howToGetALink());
  const warning = "This link holds a key that never expires, which must not be kept in a browser. Change that key. ";
  return screen("lock", "Use a link that expires", [warning, howToGetALink()]);
}

/**
 * @param {unknown} error
 * @param {Page | undefined} page
 * @param {() => Promise<void>} retry
 * @returns {Screen}
 */
export function failureScreen(error, page, retry) {
  const status = error instanceof ApiError ? error.status : 0;
  if (status === 401) return screen("lock", "This link has expired or is not valid", howToGetALink(page));
  if (status >= 400 && status < 500) {
    const start = () => el("a", { class: "button", href: "#" }, "Back to the start");
    return screen("search", status === 404 ? "Not found" : "This cannot be shown", messageOf(error), start);
  }
  const again = () => button("Try again", retry, { id: "retry", style: "primary" });
  return { ...screen("alert", "This page could not be loaded", messageOf(error), again), afterSeconds: 10 };
}
