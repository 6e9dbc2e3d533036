/** @import { Child, Page, SigningSecret, Subscription } from "../types.js" */
import { get, send } from "../lib/api.js";
import { copyButton, fieldsOf } from "../lib/controls.js";
import { dialog } from "../lib/dialog.js";
import { el } from "../lib/dom.js";
import { count, exactTime } from "../lib/format.js";
import { endpointName, notice, verbatim } from "../lib/widgets.js";
import { finish, pathOf } from "./common.js";

/** @type {[string, string][]} */
export const ALGORITHMS = [
  ["hmac", "A shared secret"],
  ["ed25519", "A public key (Ed25519)"],
];

/**
 * @param {string} name
 * @param {string} value
 * @param {string} advice
 * @param {Child} [more]
 */
function showOnce(name, value, advice, more) {
  const body = () => [
    el("p", {}, advice),
    el("div", { class: "secret" }, verbatim(name, value, "secret"), copyButton("secret")),
    more,
  ];
  return dialog(`Save the ${name.toLowerCase()}`, body, { isSecret: true });
}

/**
 * @param {Subscription} endpoint
 * @param {string} secret
 */
export function showSecret(endpoint, secret) {
  const library = `Your server uses it to verify requests to ${endpointName(endpoint)}, with a Standard Webhooks library.`;
  return secret.startsWith("whpk_")
    ? showOnce("Public key", secret, `${library} That also needs the endpoint's ID.`)
    : showOnce("Signing secret", secret, `It will not be shown again. ${library}`);
}

/** @param {SigningSecret[]} secrets The current one, and at least one more. */
export function signingState([, ...old]) {
  const ends = old.map(({ expiresAt }, index) => [index > 0 && "; ", exactTime(expiresAt ?? "")]);
  return [`${count(old.length, "earlier secret still signs", "earlier secrets still sign")}, until `, ends, "."];
}

/**
 * @param {Page} page
 * @param {Subscription} endpoint
 */
export async function rotateSecret(page, endpoint) {
  const path = pathOf(page, endpoint);
  /** @type {SigningSecret[]} */
  const secrets = (await page.whileHere(get(`${path}/secrets`))).data;
  const draft = { grace: "86400", algorithm: secrets[0]?.signatureAlgorithm ?? "hmac" };
  const { choice } = fieldsOf(draft);
  /** @type {[string, string][]} */
  const graces = [
    ["86400", "In 24 hours"],
    ["3600", "In 1 hour"],
    ["0", "Now"],
  ];
  const body = () => {
    const isNow = draft.grace === "0";
    const hint = isNow
      ? "Your server will refuse requests until it has the new secret. They are retried as the endpoint's schedule allows."
      : "Until then requests are signed with both secrets, so your server can switch without refusing any.";
    return [
      choice("grace", "Retire the current secret", graces, { hint }),
      secrets.length > 1 &&
        notice("warn", signingState(secrets), isNow ? "That ends now too." : "Choose Now to end that too."),
      choice("algorithm", "Verify with", ALGORITHMS),
    ];
  };
  const submit = async () => {
    // First, so that no failure can come between the new secret and showing it.
    if (draft.grace === "0") await send("POST", `${path}/end-old-secrets`);
    return send("POST", `${path}/rotate-secret`, {
      graceSeconds: Number(draft.grace),
      signatureAlgorithm: draft.algorithm,
    });
  };
  const rotated = await dialog("Rotate the signing secret", body, { label: "Rotate secret", submit });
  if (rotated) await Promise.all([showSecret(endpoint, rotated.secret), page.refresh()]);
}

/**
 * @param {Page} page
 * @param {Subscription} endpoint
 */
export async function endOldSecrets(page, endpoint) {
  const body = () =>
    el("p", {}, "Only the newest secret will sign. A server that has an older one will refuse requests.");
  const submit = () => send("POST", `${pathOf(page, endpoint)}/end-old-secrets`).then(() => true);
  const isDone = await dialog("End the old secrets?", body, { label: "End old secrets", style: "danger", submit });
  if (isDone) await finish(page, "Only the newest secret signs.");
}

/** @param {string} token */
export function showPullToken(token) {
  const origin = new URL(".", location.href).href;
  const command = `HOOKSPIN_URL=${origin} \\\nHOOKSPIN_PULL_TOKEN=… \\\nhookspin relay http://localhost:8080/webhooks`;
  const advice = "It will not be shown again. The command below forwards this endpoint's events with it.";
  return showOnce("Pull token", token, advice, verbatim("Command", command));
}

/**
 * @param {Page} page
 * @param {Subscription} endpoint
 */
export async function issuePullToken(page, endpoint) {
  const body = () =>
    el("p", {}, "A consumer that has an earlier token stops until it is given this one. Its events wait.");
  const submit = () => send("POST", `${pathOf(page, endpoint)}/pull-token`);
  const issued = await dialog("Make a pull token?", body, { label: "Make token", submit });
  if (issued) await showPullToken(issued.token);
}
