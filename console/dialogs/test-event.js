/** @import { EventType, Page, Subscription, TestResult } from "../types.js" */
import { everything, send } from "../lib/api.js";
import { fieldsOf } from "../lib/controls.js";
import { dialog } from "../lib/dialog.js";
import { explainAttempt } from "../lib/explain.js";
import { milliseconds } from "../lib/format.js";
import { notice, outcome, verbatim } from "../lib/widgets.js";
import { messageOf } from "../lib/wording.js";
import { finish, pathOf } from "./common.js";

/**
 * @param {string} title
 * @param {TestResult} result
 */
export function showResult(title, { succeeded, category, status, durationMs, error }) {
  const text = succeeded ? `It answered in ${milliseconds(durationMs ?? 0)}.` : explainAttempt(category, status)[1];
  const summary = error && category === "protocol_error" ? "The challenge was not met" : outcome(category, status);
  return dialog(title, () => notice(succeeded ? "good" : "bad", summary, error ? messageOf(error) : text));
}

/** @returns {Promise<EventType[]>} */
export async function examples() {
  return (await everything("event-types")).filter(({ example }) => example !== null);
}

/**
 * @param {Page} page
 * @param {Subscription} endpoint
 */
export async function sendTestEvent(page, endpoint) {
  const types = await page.whileHere(examples());
  const draft = { type: "" };
  const submit = () => send("POST", `${pathOf(page, endpoint)}/test`, { type: draft.type || null });
  /** @type {[string, string][]} */
  const choices = [
    ["", "A plain test event"],
    ...types.map(({ name }) => /** @type {[string, string]} */ ([name, name])),
  ];
  const body = () => {
    const example = types.find(({ name }) => name === draft.type)?.example;
    return [
      fieldsOf(draft).choice("type", "Event", choices, {
        hint: "It is sent whatever the endpoint's types and filter.",
      }),
      example !== undefined && verbatim("Example", JSON.stringify(example, null, 2)),
    ];
  };
  /** @type {TestResult | undefined} */
  const result = await (types.length > 0 ? dialog("Send a test event", body, { label: "Send", submit }) : submit());
  if (!result) return;
  if (endpoint.pull) return finish(page, "The test event waits to be pulled.");
  await page.refresh();
  await showResult(result.succeeded ? "The test event arrived" : "The test event failed", result);
}
