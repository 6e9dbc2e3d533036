import { el, icon, redraw } from "./dom.js";

/** @type {{ message: string, tone: string } | null} */
let shown = null;
let timer = 0;

export function dismissToast() {
  shown = null;
  redraw();
}

/**
 * It goes with the next action, the next page, or time.
 * @param {string} message
 * @param {"good" | "bad"} tone
 */
export function toast(message, tone = "good") {
  shown = { message, tone };
  clearTimeout(timer);
  timer = setTimeout(dismissToast, tone === "good" ? 6000 : 15_000);
  redraw();
}

export function toastRegion() {
  const close = el("button", { type: "button", "aria-label": "Dismiss", onClick: dismissToast }, icon("cross"));
  const content = shown && el("div", { class: shown.tone }, el("span", {}, shown.message), close);
  return el("div", { id: "toast", role: "status" }, content);
}
