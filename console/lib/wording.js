// The API's messages, in the page's own words.

/** @type {Record<string, string>} */
export const SETTING_NAMES = {
  url: "the URL",
  eventTypes: "the event types",
  retrySchedule: "the retry schedule",
  rateLimit: "the rate limit",
  perSeconds: "a period",
  timeoutSeconds: "the timeout",
  maxEvents: "a number of events",
  maxInFlight: "requests at once",
  captureResponses: "keeping failed responses",
  requireVerification: "verification",
  secondSignature: "the second signature",
  externalId: "the external ID",
};

/** @type {[RegExp, string][]} */
const REWRITES = [
  [
    /.*Idempotency-Key.*/,
    "An earlier try did add this endpoint. Close this form, open it from the list, and rotate its secret.",
  ],
  [/.*in the path is not a UUID.*/, "The address holds an ID that is not complete."],
  [/^The query is wrong: .*/, "The address holds a filter that is not valid."],
  [/^The request body is wrong: (\w+).*/, "$1 has a value that is not allowed."],
  [/; for more, the operator .*/, ""],
  [/\b([Aa]) subscription\b/g, "$1n endpoint"],
  [/\bsubscription(s?)\b/g, "endpoint$1"],
  [/disabled: resume it/, "disabled: enable it"],
  [/^The request body is not JSON: number.*/, "A number is too large."],
];

/** @param {unknown} error */
export function messageOf(error) {
  const given = error instanceof Error ? error.message : String(error);
  // These quote the user's own names, which must stay as they are.
  const [, first, rest] = given.match(/^(?:template:|filter[:,]) (.)(.*)/s) ?? [];
  if (first) return `${first.toUpperCase()}${rest}.`;
  return (
    REWRITES.reduce((text, [pattern, words]) => text.replace(pattern, words), given)
      .replace(/\w+/g, (word) => (Object.hasOwn(SETTING_NAMES, word) && word !== "url" && SETTING_NAMES[word]) || word)
      // Some refusals are worded as clauses, and here they stand alone.
      .replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase())
      .replace(/\w$/, "$&.")
  );
}

/** A mistake in a form, with the id of the control that holds it. */
export class FieldError extends Error {
  /**
   * @param {string} id
   * @param {string} message
   */
  constructor(id, message) {
    super(message);
    this.id = id;
  }
}

/** Ends an action whose page the user has left, so that nothing of it appears over another. */
export class Abandoned extends Error {}
