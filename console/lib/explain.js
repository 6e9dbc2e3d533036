// The ledger's categories and endings, in words for the person who runs the endpoint.

/** @typedef {[summary: string, advice: string]} Explanation */

/** @type {Record<string, Explanation>} */
const CATEGORIES = {
  success: ["Delivered", ""],
  timeout: [
    "No answer in time",
    "The endpoint was too slow. Answer with a 2xx first, and do the work afterwards, or raise its timeout.",
  ],
  network: ["Could not connect", "Check that the server is running and that its firewall lets this service in."],
  tls: [
    "Secure connection failed",
    "Check that the certificate is current, matches the host name and comes with its full chain, and that " +
      "the server offers TLS 1.3, or TLS 1.2 with an ECDHE cipher that uses AES-GCM or ChaCha20.",
  ],
  protocol_error: [
    "Broken answer",
    "The connection closed early or the answer was not valid HTTP. Look for a crash in the server or its proxy.",
  ],
  dns_unavailable: ["Host name not found", "Check the URL's spelling and the host's DNS records."],
  missing_configuration: [
    "Could not be sent",
    "The sending service is not set up to make this request. Ask its operator to check the allowed hosts and keys.",
  ],
  interrupted: [
    "Interrupted",
    "The sender stopped before it saw an answer, so the request may have arrived. Use the event ID to skip duplicates.",
  ],
  destination_rejected: [
    "Address not allowed",
    "The URL leads to a private or reserved address. Change it to a public HTTPS address, then replay.",
  ],
  template_error: ["The template failed", "Nothing was sent. Correct the endpoint's template, then replay."],
};

/** @type {Explanation} */
const NOT_LET_IN = [
  "Access denied",
  "Check that the endpoint verifies with the current signing secret, and that no login or firewall is in front of it.",
];

/** @type {Record<string, Explanation>} */
const STATUSES = {
  "3xx": ["Redirected", "Redirects are not followed. Change the endpoint's URL to the final address."],
  401: NOT_LET_IN,
  403: NOT_LET_IN,
  404: ["Not found", "The server has nothing at this path. Check the endpoint's URL."],
  405: ["POST not allowed", "Webhooks arrive as POST requests. Make the route accept them."],
  408: ["Request timed out", "The server gave up waiting for the request. Check its timeouts and its load."],
  410: ["Gone", "The server says that this address is gone for good. If it has moved, change the endpoint's URL."],
  413: ["Payload too large", "Raise the limit on request bodies in the server or its proxy."],
  429: [
    "Too many requests",
    "The server asked for a slower pace, and gets one. If you know its limit, set it on the endpoint.",
  ],
  "4xx": ["Request refused", "The server did not accept the request. Its logs should say why."],
  "5xx": ["Server error", "The endpoint failed while handling the request. Check its logs around this time."],
};

/** @type {Record<string, Explanation>} */
const ENDINGS = {
  exhausted: ["Every attempt failed", "No more will be made. Fix the endpoint, then replay this delivery."],
  refused: ["This failure is not retried", "Fix the cause shown below, then replay this delivery."],
  expired: ["The time for retries ran out", "Fix the endpoint, then replay this delivery."],
  cancel_requested: ["Cancelled on request", "Replay this delivery to send it after all."],
  subscription_disabled: ["Cancelled because the endpoint was disabled", "Enable it, then recover what it missed."],
  subscription_deleted: ["Cancelled because the endpoint was deleted", ""],
  authority_revoked: ["Cancelled because the connection lost its access", ""],
};

/** @type {Record<string, string>} Why an event got no delivery to an endpoint. */
export const WHY_NOT = {
  subscribed_later: "The endpoint was added afterwards.",
  subscription_disabled: "The endpoint was disabled. Recover sends it.",
  subscription_deleted: "The endpoint had been deleted.",
  type_not_subscribed: "The endpoint did not take this type.",
  filtered_out: "The payload did not pass the endpoint's filter.",
  other_contract: "The endpoint takes another kind of event.",
  not_for_this_agent: "It was not for this agent.",
  test_event: "It was a test of another endpoint.",
  missed: "It was published just as the endpoint changed. Recover sends it.",
};

/**
 * @param {string | null} category Null while the attempt is under way.
 * @param {number | null} status
 * @returns {Explanation}
 */
export function explainAttempt(category, status) {
  if (!category) return ["Sending", ""];
  const byStatus = STATUSES[String(status)] ?? STATUSES[`${String(status)[0]}xx`];
  if (category !== "http_error") return CATEGORIES[category] ?? [category, ""];
  return byStatus ?? ["Unexpected answer", "Only a 2xx status counts as delivered."];
}

/**
 * @param {string} reason
 * @returns {Explanation}
 */
export function explainEnding(reason) {
  return ENDINGS[reason] ?? [reason, ""];
}
