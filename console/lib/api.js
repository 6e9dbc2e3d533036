/** @import { List, Parameters } from "../types.js" */
import { setClock } from "./format.js";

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

/** A test event waits for its endpoint, for up to a minute. */
const PATIENCE_MS = { usual: 20_000, test: 70_000 };

let token = "";

/** @param {string} candidate For later requests. */
export function useToken(candidate) {
  // Encoding leaves a real token as it is, and keeps a mangled one fit for a header.
  token = encodeURI(candidate);
}

/** @param {Parameters} parameters Empty ones are left out. */
export function encode(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value || value === 0);
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
}

/**
 * JSON whose long numbers, such as ids, keep every digit where the browser can do that.
 * @param {string} text
 */
export function parseExactly(text) {
  const { rawJSON } = /** @type {any} */ (JSON);
  return JSON.parse(text, (_, value, /** @type {{ source?: string }} */ { source } = {}) =>
    source && typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? rawJSON(source) : value,
  );
}

/**
 * @param {string} method
 * @param {string} path Relative to `/v1/`, which keeps working behind a proxy that adds a prefix.
 * @param {unknown} [body]
 * @param {Record<string, string>} [more] Headers.
 * @returns {Promise<any>}
 */
export async function send(method, path, body, more) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json", ...more };
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), PATIENCE_MS[/\/(test|verify)$/.test(path) ? "test" : "usual"]);
  const request = { method, headers, body: body ? JSON.stringify(body) : null, signal: timeout.signal };
  let response;
  let answer;
  try {
    response = await fetch(`v1/${path}`, { ...request, cache: "no-store", credentials: "omit" });
    answer = response.headers.get("content-type")?.includes("json") ? parseExactly(await response.text()) : null;
  } catch {
    const cause = timeout.signal.aborted ? "The server did not answer in time." : "The server could not be reached.";
    const isChange = method !== "GET" && !path.endsWith("/preview");
    throw new ApiError(0, `${cause} ${isChange ? "The change may still have been made." : "Check your connection."}`);
  } finally {
    clearTimeout(timer);
  }
  setClock(response.headers.get("date"));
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
 * @param {string} path
 * @returns {Promise<any>} Null if there is no such thing.
 */
export function find(path) {
  return get(path).catch((error) => {
    if (error instanceof ApiError && error.status === 404) return null;
    throw error;
  });
}

/**
 * The API bounds the work of a call, so a rare match may lie beyond several empty pages.
 * @param {string} path
 * @param {Parameters} parameters
 * @returns {Promise<List<any>>}
 */
export async function firstMatches(path, parameters, callsLeft = 8) {
  const list = await get(path, parameters);
  const goesOn = list.data.length === 0 && list.nextCursor && callsLeft > 1;
  return goesOn ? firstMatches(path, { ...parameters, cursor: list.nextCursor }, callsLeft - 1) : list;
}

/**
 * @param {string} path Of a list that is never long.
 * @param {string} [cursor]
 * @returns {Promise<any[]>}
 */
export async function everything(path, cursor) {
  const { data, nextCursor } = await get(path, { cursor, limit: 250 });
  return nextCursor ? [...data, ...(await everything(path, nextCursor))] : data;
}
