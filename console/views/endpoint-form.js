/** @import { Subscription } from "../types.js" */
import { messageOf, send } from "../lib/api.js";
import { button, field, input } from "../lib/controls.js";
import { el } from "../lib/dom.js";

/** The form's words for the API's field names, which its refusals use. */
const WORDING = new Map([
  ["eventTypes", "the event types"],
  ["retrySchedule", "the retry schedule"],
  ["rateLimit", "the rate limit"],
  ["perSeconds", "a period"],
  ["timeoutSeconds", "the timeout"],
  ["maxEvents", "a number of events"],
  ["maxInFlight", "requests at once"],
]);

/**
 * @param {HTMLInputElement} control
 * @returns {string[] | null} Null when it is empty.
 */
function words(control) {
  return control.value.match(/[^\s,"']+/g);
}

/** @param {HTMLInputElement} control */
function numberOrNull(control) {
  return control.value === "" ? null : control.valueAsNumber;
}

/**
 * Saved header values cannot be read back, so they are kept or replaced as a whole.
 * @param {string[]} savedNames
 */
function headerEditor(savedNames) {
  /** @type {[HTMLInputElement, HTMLInputElement][]} */
  const pairs = [];
  const rows = el("div", { class: "rows" });
  const addRow = () => {
    const name = input("", { "aria-label": "Header name", placeholder: "Name" });
    const value = input("", { "aria-label": "Header value", placeholder: "Value" });
    pairs.push([name, value]);
    rows.append(el("div", { class: "pair" }, name, value));
    name.focus();
  };
  const editor = el("div", { hidden: savedNames.length > 0 }, rows, button("Add header", addRow, { style: "small" }));
  const replace = input("replace-headers", { type: "checkbox", change: () => editor.toggleAttribute("hidden") });
  const saved = `Now sent: ${savedNames.join(", ")}. Their values are not shown. Add none to remove them all.`;
  return {
    element: el(
      "fieldset",
      {},
      el("legend", {}, "Custom headers"),
      savedNames.length > 0 && field("Replace the saved headers", replace, saved),
      editor,
    ),
    read() {
      const entries = pairs.map(([name, value]) => [name.value.trim(), value.value.trim()]);
      const given = entries.filter(([name, value]) => name || value);
      if (editor.hidden || (given.length === 0 && !replace.checked)) return undefined;
      const headers = Object.fromEntries(given);
      if (Object.keys(headers).length < given.length) throw new Error("Give each header only once.");
      return headers;
    },
  };
}

/**
 * It is the server that judges the values.
 * @param {Subscription} [saved]
 */
export function endpointForm(saved) {
  const url = input("url", { value: saved?.url, required: true, inputmode: "url", placeholder: "https://" });
  const description = input("description", { value: saved?.description });
  const eventTypes = input("event-types", { value: saved?.eventTypes?.join(", "), placeholder: "All events" });
  const waits = saved?.retrySchedule && (saved.retrySchedule.join(", ") || "none");
  const schedule = input("schedule", { value: waits, placeholder: "Default schedule" });
  const rateCount = input("rate-count", { type: "number", value: saved?.rateLimit?.count, placeholder: "No limit" });
  const ratePeriod = input("rate-period", { type: "number", value: saved?.rateLimit?.perSeconds ?? 60 });
  const inFlight = input("in-flight", { type: "number", value: saved?.maxInFlight, placeholder: "Automatic" });
  const timeout = input("timeout", { type: "number", value: saved?.timeoutSeconds, placeholder: "15" });
  const batch = input("batch", { type: "number", value: saved?.batch?.maxEvents, placeholder: "No batches" });
  const ordered = input("ordered", { type: "checkbox", checked: saved?.ordered });
  const capture = input("capture", { type: "checkbox", checked: saved?.captureResponses });
  const headers = headerEditor(saved?.headerNames ?? []);

  function readSchedule() {
    if (schedule.value.trim().toLowerCase() === "none") return [];
    const seconds = words(schedule)?.map(Number) ?? null;
    if (seconds?.some((wait) => !Number.isInteger(wait))) {
      throw new Error("Give the retry waits as whole seconds, such as 5, 300, 1800.");
    }
    return seconds;
  }

  function values() {
    const count = numberOrNull(rateCount);
    const maxEvents = numberOrNull(batch);
    return {
      url: url.value,
      description: description.value.trim(),
      eventTypes: words(eventTypes),
      retrySchedule: readSchedule(),
      rateLimit: count === null ? null : { count, perSeconds: Number(ratePeriod.value) },
      maxInFlight: numberOrNull(inFlight),
      timeoutSeconds: numberOrNull(timeout),
      batch: maxEvents === null ? null : { maxEvents },
      ordered: ordered.checked,
      captureResponses: capture.checked,
      headers: headers.read(),
    };
  }

  const atFirst = new Map(Object.entries(values()).map(([name, value]) => [name, JSON.stringify(value)]));
  return {
    fields: [
      field("URL", url, "A public HTTPS address that accepts POST requests."),
      field("Description", description),
      field("Event types", eventTypes, "Separate them with commas. A * matches anything, as in invoice.*"),
      el(
        "details",
        {},
        el("summary", {}, "Advanced"),
        el(
          "div",
          { class: "stack" },
          field("Retry waits", schedule, "Seconds before each retry, such as 5, 300, 1800. Write none for no retries."),
          el(
            "div",
            { class: "pair" },
            field("Rate limit (requests)", rateCount),
            field("Period (seconds)", ratePeriod),
          ),
          field("Requests at once", inFlight),
          field("Timeout (seconds)", timeout),
          field("Most events in a batch", batch, 'Every body then has the form {"events": […]}.'),
          field("Deliver in order", ordered, "Events that share an ordering key arrive one request at a time."),
          field("Keep failed responses", capture, "The start of each is shown with its attempt."),
          headers.element,
        ),
      ),
    ],
    /**
     * Sends only what was changed, so that saving does not undo someone else's edit to another field.
     * @param {"POST" | "PATCH"} method
     * @param {string} path
     */
    save(method, path) {
      const changed = Object.entries(values()).filter(([name, value]) => JSON.stringify(value) !== atFirst.get(name));
      return send(method, path, Object.fromEntries(changed)).catch((error) => {
        throw new Error(messageOf(error).replace(/\w+/g, (word) => WORDING.get(word) ?? word));
      });
    },
  };
}
