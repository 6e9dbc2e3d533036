/** @import { EventType, Page, Subscription } from "../types.js" */
import { ApiError, everything, send } from "../lib/api.js";
import { fieldsOf } from "../lib/controls.js";
import { dialog } from "../lib/dialog.js";
import { el } from "../lib/dom.js";
import { randomId } from "../lib/session.js";
import { notice } from "../lib/widgets.js";
import { FieldError } from "../lib/wording.js";
import { finish, pathOf } from "./common.js";
import { headerEditor, scheduleEditor, typePicker, wholeNumber } from "./editors.js";
import { ALGORITHMS, issuePullToken, showSecret } from "./secrets.js";

/** @type {[RegExp, string][]} The control that a refusal is about. */
const CONTROLS = [
  [/header/i, "header-0"],
  [/timeout/, "timeout"],
  [/batch/, "batch"],
  [/event ?type/i, "typed"],
  [/URL/, "url"],
];

/** @param {string} typed */
function readUrl(typed) {
  const url = /^\w+:\/\//.test(typed.trim()) ? typed.trim() : `https://${typed.trim()}`;
  if (URL.canParse(url) && !/\s|^https:\/\/https?\b[^.-]/i.test(url)) return url;
  throw new FieldError("url", "Give the URL of your server, such as https://example.com/webhooks.");
}

/**
 * @param {EventType[]} catalogue
 * @param {Subscription} [saved]
 */
function endpointForm(catalogue, saved) {
  const draft = {
    url: saved?.url ?? "",
    description: saved?.description ?? "",
    rate: String(saved?.rateLimit?.count ?? ""),
    period: String(saved?.rateLimit?.perSeconds ?? 60),
    inFlight: String(saved?.maxInFlight ?? ""),
    timeout: String(saved?.timeoutSeconds ?? ""),
    batch: String(saved?.batch?.maxEvents ?? ""),
    ordered: saved?.ordered ?? false,
    capture: saved?.captureResponses ?? false,
    verification: saved?.requireVerification ?? false,
    pull: saved?.pull ?? false,
    algorithm: "hmac",
  };
  const types = typePicker(saved?.eventTypes ?? null, catalogue);
  const schedule = scheduleEditor(saved?.retrySchedule ?? null);
  const headers = headerEditor(saved?.headerNames ?? []);

  function pushSettings() {
    const url = readUrl(draft.url);
    const maxEvents = wholeNumber("batch", "The number of events in a batch", draft.batch, 1000);
    return {
      url,
      timeoutSeconds: wholeNumber("timeout", "The timeout", draft.timeout, 55),
      batch: maxEvents && { maxEvents },
      captureResponses: draft.capture,
      requireVerification: draft.verification,
    };
  }

  function values() {
    const destination = draft.pull ? { pull: true } : pushSettings();
    const count = wholeNumber("rate", "The rate limit", draft.rate, 1_000_000);
    return {
      ...destination,
      description: draft.description.trim(),
      eventTypes: types.read(),
      retrySchedule: schedule.read(),
      rateLimit: count && { count, perSeconds: wholeNumber("period", "The period", draft.period || "0", 3600) },
      maxInFlight: wholeNumber("inFlight", "Requests at once", draft.inFlight, 1000),
      ordered: draft.ordered,
      signatureAlgorithm: draft.algorithm,
      ...headers.read(),
    };
  }

  /** @type {Record<string, unknown>} */
  const atFirst = saved ? values() : {};
  const { text, check, choice } = fieldsOf(draft);
  const numeric = { inputmode: "numeric" };
  const advanced = () => [
    !saved && check("pull", "Pull instead", { hint: "For a server with no public address. It fetches its events." }),
    schedule.draw(),
    el(
      "div",
      { class: "pair" },
      text("rate", "Rate limit (requests)", { ...numeric, placeholder: "No limit" }),
      text("period", "Period (seconds)", numeric),
    ),
    text("inFlight", "Requests at once", { ...numeric, placeholder: "Automatic" }),
    check("ordered", "Deliver in order", { hint: "Events that share an ordering key arrive one request at a time." }),
    !draft.pull && [
      text("timeout", "Timeout (seconds)", { ...numeric, placeholder: "15" }),
      text("batch", "Most events in a batch", {
        ...numeric,
        placeholder: "No batches",
        hint: 'Every body then has the form {"events": […]}.',
      }),
      check("capture", "Keep failed responses", { hint: "The start of each is shown with its attempt." }),
      check("verification", "Require verification", {
        hint: "Events wait until your server has answered a challenge.",
      }),
    ],
    !saved && choice("algorithm", "Verify with", ALGORITHMS),
    headers.draw(),
  ];

  function changesWhatIsQueued() {
    try {
      return JSON.stringify([types.read(), draft.ordered]) !== JSON.stringify([atFirst.eventTypes, atFirst.ordered]);
    } catch {
      return true;
    }
  }

  return {
    draw: () => [
      !draft.pull &&
        text("url", "URL", {
          inputmode: "url",
          placeholder: "https://",
          hint: "A public HTTPS address that accepts POST requests.",
        }),
      text("description", "Description"),
      types.draw(),
      el("details", {}, el("summary", {}, "Advanced"), el("div", { class: "stack" }, advanced())),
      saved &&
        changesWhatIsQueued() &&
        notice(
          "info",
          "Types and order apply to new events only",
          "Events that are already waiting are sent as before.",
        ),
    ],
    /**
     * Sends only what was changed, so that saving does not undo someone else's edit to another field.
     * @param {"POST" | "PATCH"} method
     * @param {string} path
     * @param {Record<string, string>} [more] Headers.
     */
    async save(method, path, more) {
      const changed = Object.entries(values()).filter(
        ([name, value]) => JSON.stringify(value) !== JSON.stringify(atFirst[name]),
      );
      return send(method, path, Object.fromEntries(changed), more).catch((error) => {
        const id =
          error instanceof ApiError &&
          error.status === 422 &&
          CONTROLS.find(([about]) => about.test(error.message))?.[1];
        throw id ? new FieldError(id, error.message) : error;
      });
    },
  };
}

/** @param {Page} page */
export async function addEndpoint(page) {
  const { draw, save } = endpointForm(await page.whileHere(everything("event-types")));
  // With this, trying again after a lost answer gets the same endpoint and secret.
  const once = { "idempotency-key": randomId() };
  const submit = () => save("POST", `${page.root}/subscriptions`, once);
  /** @type {(Subscription & { secret: string }) | undefined} */
  const added = await dialog("Add an endpoint", draw, { label: "Add endpoint", submit });
  if (!added) return;
  await showSecret(added, added.secret);
  if (added.pull) await issuePullToken(page, added);
  location.assign(page.link("endpoint", { id: added.id }));
}

/**
 * @param {Page} page
 * @param {Subscription} endpoint
 */
export async function editEndpoint(page, endpoint) {
  const { draw, save } = endpointForm(await page.whileHere(everything("event-types")), endpoint);
  const submit = () => save("PATCH", pathOf(page, endpoint));
  if (await dialog("Edit endpoint", draw, { label: "Save changes", submit })) await finish(page, "Changes saved.");
}
