// The endpoint form's controls for lists. Each has a `draw`, and a `read` that gives the API's value or throws.

/** @import { EventType } from "../types.js" */
import { button, fieldsOf, input, removeButton, select } from "../lib/controls.js";
import { el, redraw } from "../lib/dom.js";
import { FieldError } from "../lib/wording.js";

/**
 * @param {string} id
 * @param {string} name
 * @param {string} text
 * @param {number} most
 * @returns {number | null} Null when it is empty.
 */
export function wholeNumber(id, name, text, most) {
  // A separator may stand only before three digits, as in 1,800.
  const digits = text.trim().replace(/[,\s'’](?=\d{3}(\D|$))/g, "");
  if (digits === "") return null;
  if (/^\d+$/.test(digits) && Number(digits) >= 1 && Number(digits) <= most) return Number(digits);
  throw new FieldError(id, `${name} must be a whole number from 1 to ${most.toLocaleString("en")}.`);
}

/** @param {string} id */
function focusNew(id) {
  redraw();
  document.getElementById(id)?.focus();
}

/**
 * @param {string[] | null} saved
 * @param {EventType[]} catalogue
 */
export function typePicker(saved, catalogue) {
  const draft = { scope: saved ? "some" : "all", typed: "" };
  /** @type {Record<string, boolean>} Its keys begin with a space, as no property of an object does. */
  const ticked = Object.fromEntries(saved?.map((name) => [` ${name}`, true]) ?? []);
  const { choice, text } = fieldsOf(draft);
  const typed = () =>
    draft.typed
      .split(",")
      .map((name) => name.trim().replace(/^["']|["']$/g, ""))
      .filter(Boolean);
  const known = new Map(catalogue.map((listed) => [listed.name, listed]));

  function list() {
    const names = [...new Set([...(saved ?? []), ...known.keys()])];
    const rows = names.map((name) => {
      const { description, deprecated } = known.get(name) ?? {};
      const hint = [deprecated && "Deprecated.", description].filter(Boolean).join(" ");
      return fieldsOf(ticked).check(` ${name}`, name, { id: `type-${name}`, hint });
    });
    return names.length > 0 && el("fieldset", { class: "picker", "aria-label": "Types to send" }, rows);
  }

  return {
    draw: () => [
      choice("scope", "Event types", [
        ["all", "All events"],
        ["some", "Only some types"],
      ]),
      draft.scope === "some" && [
        list(),
        text("typed", known.size > 0 || saved ? "Other types" : "Types", {
          hint: "Separate them with commas. A * matches anything, as in invoice.*",
        }),
      ],
    ],
    read() {
      if (draft.scope === "all") return null;
      const wrong = typed().find((name) => !/^[\w*][\w.:/*-]*$/.test(name));
      if (wrong)
        throw new FieldError("typed", `“${wrong}” is not an event type. One looks like invoice.paid, with no spaces.`);
      const names = [
        ...new Set([
          ...Object.keys(ticked)
            .filter((key) => ticked[key])
            .map((key) => key.slice(1)),
          ...typed(),
        ]),
      ];
      if (names.length === 0) throw new FieldError("typed", "Choose at least one type, or All events.");
      return names;
    },
  };
}

/** @type {[string, string][]} */
const UNITS = [
  ["1", "seconds"],
  ["60", "minutes"],
  ["3600", "hours"],
];

/** @param {number[] | null} saved */
export function scheduleEditor(saved) {
  const draft = { schedule: saved ? (saved.length > 0 ? "own" : "none") : "default" };
  const waits = (saved?.length ? saved : [60]).map((seconds) => {
    const unit = UNITS.findLast(([size]) => seconds % Number(size) === 0)?.[0] ?? "1";
    return { amount: String(seconds / Number(unit)), unit };
  });
  const add = () => focusNew(`wait-${waits.push({ amount: "", unit: "60" }) - 1}`);
  const rows = () =>
    waits.map((wait, index) =>
      el(
        "div",
        { class: "row" },
        input(wait, "amount", { id: `wait-${index}`, inputmode: "numeric", "aria-label": `Wait ${index + 1}` }),
        select(wait, "unit", UNITS, { id: `unit-${index}`, "aria-label": `Unit of wait ${index + 1}` }),
        removeButton(`Remove wait ${index + 1}`, () => waits.splice(index, 1)),
      ),
    );
  return {
    draw: () => [
      fieldsOf(draft).choice("schedule", "Retries", [
        ["default", "The default: nine, over three days"],
        ["own", "After waits that I choose"],
        ["none", "None"],
      ]),
      draft.schedule === "own" && el("div", { class: "rows" }, rows(), button("Add wait", add, { style: "small" })),
    ],
    read() {
      if (draft.schedule !== "own") return draft.schedule === "none" ? [] : null;
      const seconds = waits.flatMap(({ amount, unit }, index) => {
        const given = wholeNumber(`wait-${index}`, `Wait ${index + 1}`, amount, 86_400 / Number(unit));
        return given === null ? [] : [given * Number(unit)];
      });
      if (seconds.length === 0) throw new FieldError("schedule", "Give at least one wait, or choose None.");
      return seconds;
    },
  };
}

/**
 * A saved value cannot be read back, so its field is empty, and stays as it is unless something is typed there.
 * @param {string[]} savedNames
 */
export function headerEditor(savedNames) {
  const headers = savedNames.map((name) => ({ name, value: "", isSaved: true }));
  const add = () => focusNew(`header-${headers.push({ name: "", value: "", isSaved: false }) - 1}`);
  const rows = () =>
    headers.map((header, index) =>
      el(
        "div",
        { class: "row" },
        input(header, "name", {
          id: `header-${index}`,
          "aria-label": "Header name",
          placeholder: "Name",
          readOnly: header.isSaved,
        }),
        input(header, "value", {
          id: `value-${index}`,
          "aria-label": header.isSaved ? `New value of ${header.name}` : "Header value",
          placeholder: header.isSaved ? "Unchanged" : "Value",
        }),
        removeButton(`Remove header ${header.name}`, () => headers.splice(index, 1)),
      ),
    );
  return {
    draw: () =>
      el(
        "fieldset",
        {},
        el("legend", {}, "Custom headers"),
        el("div", { class: "rows" }, rows(), button("Add header", add, { style: "small" })),
      ),
    read() {
      const keepHeaders = headers.filter(({ isSaved, value }) => isSaved && !value).map(({ name }) => name);
      const given = headers.filter(({ isSaved, name, value }) => value || (name && !isSaved));
      if (given.length === 0 && keepHeaders.length === savedNames.length) return {};
      const names = [...keepHeaders, ...given.map(({ name }) => name.trim().toLowerCase())];
      if (new Set(names).size < names.length) throw new FieldError("header-0", "Give each header only once.");
      const values = Object.fromEntries(given.map(({ name, value }) => [name.trim(), value.trim()]));
      return keepHeaders.length > 0 ? { headers: values, keepHeaders } : { headers: values };
    },
  };
}
