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

let clockError = 0;

/** @param {string | null} date An answer's Date header. The browser's own clock may be wrong. */
export function setClock(date) {
  // The header is in whole seconds.
  const error = Date.parse(date ?? "") + 500 - Date.now();
  if (Math.abs(error - clockError) > 2000) clockError = error;
}

export function now() {
  return Date.now() + clockError;
}

/** @param {number} share */
export function percent(share) {
  // Rounding must not hide the last few.
  const shown = share > 0.999 && share < 1 ? 0.999 : share > 0 && share < 0.001 ? 0.001 : share;
  return shown.toLocaleString(undefined, { style: "percent", maximumFractionDigits: 1 });
}

/** @param {string} time */
export function secondsUntil(time) {
  return (Date.parse(time) - now()) / 1000;
}

/** @param {string} time */
function distance(time) {
  const seconds = secondsUntil(time);
  return seconds > -10 && seconds < 3 ? "just now" : relative.format(...inLargestUnit(seconds));
}

/** @param {string} time */
export function exactTime(time) {
  return el("time", { datetime: time }, exact.format(new Date(time)));
}

/** @param {string} time */
export function relativeTime(time) {
  return el("time", { datetime: time, title: exact.format(new Date(time)) }, distance(time));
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
