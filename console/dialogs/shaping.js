// The editors of an endpoint's filter and template, each of which shows what it would do.

/** @import { Page, StoredEvent, Subscription } from "../types.js" */
import { get, parseExactly, send } from "../lib/api.js";
import { button, fieldsOf } from "../lib/controls.js";
import { dialog } from "../lib/dialog.js";
import { el } from "../lib/dom.js";
import { count, relativeTime } from "../lib/format.js";
import { badge, notice, table, verbatim } from "../lib/widgets.js";
import { FieldError } from "../lib/wording.js";
import { finish, livePreview, pathOf } from "./common.js";
import { examples } from "./test-event.js";

/** @param {string} text */
function parseFilter(text) {
  try {
    const filter = parseExactly(text.trim() || "{}");
    if (filter?.constructor === Object) return filter;
  } catch {
    // Browsers word this for programmers, each in its own way.
  }
  throw new FieldError("filter", 'Write a JSON object, with double quotes, such as {"status": "paid"}.');
}

/** @param {(StoredEvent & { matches: boolean })[]} events */
function verdicts(events) {
  if (events.length === 0) return el("p", { class: "muted" }, "There are no recent events to try it on.");
  const passed = events.filter((event) => event.matches).length;
  const rows = table(events, (event) => event.id, [
    ["Event", (event) => [event.type, el("div", { class: "detail" }, relativeTime(event.createdAt))], "main"],
    ["Result", (event) => (event.matches ? badge("good", "Sent") : badge("neutral", "Left out"))],
  ]);
  return [
    el("p", { class: "tally" }, `It would send ${passed} of the last ${count(events.length, "event")}.`),
    el("div", { class: "card" }, rows),
  ];
}

/**
 * @param {Page} page
 * @param {Subscription} endpoint
 */
export async function editFilter(page, endpoint) {
  const draft = { filter: endpoint.filter ? JSON.stringify(endpoint.filter, null, 2) : "" };
  const { eventTypes } = endpoint;
  const preview = livePreview(async () =>
    send("POST", `${page.root}/filters/preview`, { filter: parseFilter(draft.filter), eventTypes }),
  );
  const body = () => [
    fieldsOf(draft).text("filter", "Filter", {
      rows: 6,
      changed: preview.update,
      placeholder: '{"order": {"total": {"$gte": 100}}}',
      hint: "Use a value, or $neq, $gt, $gte, $lt, $lte, $in, $startsWith, $exists and $or. It applies to new events only. Leave it empty to send all.",
    }),
    el(
      "div",
      { class: "preview", "aria-live": "polite" },
      preview.problem ? notice("bad", "No preview", preview.problem) : preview.value && verdicts(preview.value.data),
    ),
  ];
  const submit = async () => send("PATCH", pathOf(page, endpoint), { filter: parseFilter(draft.filter) });
  if (await dialog("Filter", body, { label: "Save filter", style: "wide", submit }))
    await finish(page, "Filter saved.");
}

/** @type {[string, string][]} */
const KINDS = [
  ["", "The payload, unchanged"],
  ["slack", "A Slack message"],
  ["discord", "A Discord message"],
  ["teams", "A Teams message"],
  ["own", "My own template"],
];

/**
 * @param {Page} page
 * @param {Subscription} endpoint
 */
export async function editTemplate(page, endpoint) {
  const [types, events, presets] = await page.whileHere(
    Promise.all([examples(), get(`${page.root}/events`, { limit: 10 }), get("template-presets")]),
  );
  /** @type {[string, string][]} */
  const samples = [
    ...events.data.map((/** @type {StoredEvent} */ { id, type, createdAt }) => [
      JSON.stringify({ eventId: id }),
      `${type}, ${new Date(createdAt).toLocaleString()}`,
    ]),
    ...types.map(({ name }) => [JSON.stringify({ type: name }), `The example of ${name}`]),
  ];
  const saved = endpoint.template ?? "";
  const savedKind = KINDS.find(([kind]) => kind === saved.trim().toLowerCase())?.[0] ?? "own";
  const draft = {
    kind: savedKind,
    template: savedKind === "own" ? saved : '{"text": "New {{ type }}"}',
    sample: samples[0]?.[0],
  };
  const template = () => (draft.kind === "own" ? draft.template : draft.kind);
  const preview = livePreview(async () => {
    if (!draft.sample) return null;
    return send("POST", `${page.root}/templates/preview`, {
      template: template() || "{{ payload }}",
      ...JSON.parse(draft.sample),
    });
  });
  const changed = preview.update;
  const customise = () => {
    const preset = presets.data.find((/** @type {{ name: string }} */ { name }) => name === draft.kind);
    Object.assign(draft, { kind: "own", template: preset.template });
  };
  const { text, choice } = fieldsOf(draft);
  const hint =
    "Jinja's syntax, with payload, type, id and timestamp. It applies from the next attempt, to waiting events too.";
  const body = () => [
    choice("kind", "Send", KINDS, { changed }),
    draft.kind === "own"
      ? text("template", "Template", { rows: 8, changed, hint })
      : draft.kind && el("div", {}, button("Customise", customise, { style: "small" })),
    samples.length > 0
      ? choice("sample", "Preview with", samples, { changed })
      : el("p", { class: "muted" }, "There is no event or example to preview it with yet."),
    el(
      "div",
      { class: "preview", "aria-live": "polite" },
      preview.problem
        ? notice("bad", "No preview", preview.problem)
        : preview.value && verbatim("Preview", preview.value.body),
    ),
  ];
  const submit = () => send("PATCH", pathOf(page, endpoint), { template: template() || null });
  if (await dialog("Template", body, { label: "Save template", style: "wide", submit }))
    await finish(page, "Template saved.");
}
