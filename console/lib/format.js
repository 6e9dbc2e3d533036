import { el } from "./dom.js";

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];
const relative = new Intl.RelativeTimeFormat("en");
const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/**
 * @param {number} seconds
 * @returns {[number, Intl.RelativeTimeFormatUnit]}
 */
function inLargestUnit(seconds) {
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? ["second", 1];
  return [Math.round(seconds / size), unit];
}

/** @param {number} value */
export function number(value) {
  return value.toLocaleString();
}

/**
 * @param {number} amount
 * @param {string} one
 * @param {string} many
 */
export function count(amount, one, many = `${one}s`) {
  return `${number(amount)} ${amount === 1 ? one : many}`;
}

/** @param {number} seconds */
export function roughSpan(seconds) {
  return count(...inLargestUnit(seconds));
}

/** @param {number} seconds */
export function exactSpan(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds % size === 0) ?? ["second", 1];
  return count(seconds / size, unit);
}

/** @param {number} value */
export function milliseconds(value) {
  return value < 1000 ? `${Math.round(value)}\u00a0ms` : `${number(Math.round(value / 100) / 10)}\u00a0s`;
}

/** @param {string} time */
export function secondsUntil(time) {
  return (Date.parse(time) - Date.now()) / 1000;
}

/** @param {string} time */
function distance(time) {
  const seconds = secondsUntil(time);
  return seconds > -10 && seconds < 1 ? "just now" : relative.format(...inLargestUnit(seconds));
}

/** @param {string} time */
export function exactTime(time) {
  return el("time", { datetime: time }, exact.format(new Date(time)));
}

/** @param {string} time */
export function relativeTime(time) {
  return el("time", { class: "relative", datetime: time, title: exact.format(new Date(time)) }, distance(time));
}

export function updateRelativeTimes() {
  for (const element of document.querySelectorAll("time.relative")) {
    const text = distance(element.getAttribute("datetime") ?? "");
    if (element.textContent !== text) element.textContent = text;
  }
}

/**
 * The value of a `datetime-local` input, which has no zone.
 * @param {string | number | null} time
 */
export function toLocalInput(time) {
  const date = new Date(time ?? Number.NaN);
  if (Number.isNaN(date.getTime())) return "";
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** @param {string} value */
export function fromLocalInput(value) {
  return value && new Date(value).toISOString();
}
