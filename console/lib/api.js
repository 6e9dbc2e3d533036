/** @import { Caller, Parameters } from "../types.js" */

export class ApiError extends Error {
  /**
   * @param {number} status Zero when no answer came.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

let token = "";

/** @param {Parameters} parameters Empty ones are left out. */
export function encode(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value || value === 0);
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
}

/**
 * @param {string} method
 * @param {string} path Relative to `/v1/`.
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function send(method, path, body) {
  const headers = new Headers({ authorization: `Bearer ${token}` });
  if (body) headers.set("content-type", "application/json");
  const request = { method, headers, body: body ? JSON.stringify(body) : null };
  // A relative address keeps working behind a proxy that adds a path prefix.
  const response = await fetch(`v1/${path}`, { ...request, cache: "no-store", credentials: "omit" }).catch(() => {
    throw new ApiError(0, "The server could not be reached. Check your connection and try again.");
  });
  const answer = response.headers.get("content-type")?.includes("json") ? await response.json() : null;
  if (response.ok) return answer;
  if (response.status === 401) throw new ApiError(401, "This link has expired or is not valid. Open a new one.");
  throw new ApiError(response.status, answer?.detail ?? `The server answered with status ${response.status}.`);
}

/**
 * @param {string} path
 * @param {Parameters} parameters
 */
export function get(path, parameters = {}) {
  const query = encode(parameters);
  return send("GET", query ? `${path}?${query}` : path);
}

/**
 * Makes later requests with this token.
 * @param {string} candidate
 * @returns {Promise<Caller>}
 */
export function signIn(candidate) {
  // Encoding leaves a real token as it is, and keeps a mangled one fit for a header.
  token = encodeURI(candidate);
  return get("caller");
}

/** @param {unknown} error */
export function messageOf(error) {
  const message = error instanceof Error ? error.message : String(error);
  // Some refusals are worded as clauses, and here they stand alone.
  return message.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase()).replace(/\w$/, "$&.");
}
