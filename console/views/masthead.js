/** @import { Page, Screen } from "../types.js" */
import { form, input } from "../lib/controls.js";
import { el, icon } from "../lib/dom.js";
import { badge } from "../lib/widgets.js";

/** @type {[label: string, view: string, within?: string][]} */
const WORKSPACE_TABS = [
  ["Endpoints", "endpoints", "endpoint"],
  ["Deliveries", "deliveries", "delivery"],
  ["Events", "events", "event"],
  ["Event types", "catalogue"],
  ["Audit log", "activity"],
];
/** @type {typeof WORKSPACE_TABS} */
const OPERATOR_TABS = [
  ["Overview", "overview"],
  ["Workspaces", "workspaces"],
  ["Event types", "catalogue"],
];

let brand = { name: "", color: "", logo: "" };

/** The portal works without it. */
export async function loadBrand() {
  const response = await fetch("console/brand.json", { signal: AbortSignal.timeout(5000) }).catch(() => null);
  if (response?.ok) brand = await response.json().catch(() => brand);
  if (!brand.color) return;
  document.documentElement.style.setProperty("--brand", `#${brand.color}`);
  document.documentElement.classList.add("branded");
}

/**
 * Customers see no name of ours, since the portal is part of someone else's application.
 * @param {Page} [page]
 */
function productName(page) {
  return page?.isOperator ? "Hookspin" : brand.name || "Webhooks";
}

/**
 * @param {Screen} screen
 * @param {Page} [page]
 */
export function titleOf(screen, page) {
  return `${screen.title} · ${productName(page)}`;
}

/** @param {Page} page */
function searchBox(page) {
  const { draft } = page.place;
  draft.search ??= page.query.get("search");
  const box = input(draft, "search", { "aria-label": "Search", placeholder: "Workspace, ID or key" });
  const search = () => {
    location.assign(page.link("workspaces", { workspace: null, search: draft.search?.trim() }));
    draft.search = null;
  };
  return form({ role: "search", class: "finder" }, search, icon("search"), box);
}

/** @param {Page} page */
export function masthead(page) {
  const tabs = page.workspace ? WORKSPACE_TABS : OPERATOR_TABS;
  const view = page.query.get("view") ?? "";
  const current = tabs.find((tab) => tab.includes(view, 1)) ?? tabs[0];
  const links = tabs.map((tab) => {
    const [label, name] = tab;
    const attributes = {
      id: `tab-${name}`,
      key: name,
      href: page.link(name),
      "aria-current": tab === current && "page",
    };
    return el("a", attributes, el("span", {}, label));
  });
  const home = page.link("overview", { workspace: null });
  return el(
    "div",
    {},
    page.isOperator
      ? el("a", { class: "brand", href: home }, el("span", { class: "logo" }), productName(page))
      : el("span", { class: "brand" }, brand.logo && el("img", { src: brand.logo, alt: "" }), productName(page)),
    el(
      "span",
      { class: "workspace" },
      page.workspace && el("span", { title: "Workspace" }, page.workspace),
      page.caller.access === "read" && badge("neutral", "Read only"),
    ),
    page.isOperator && searchBox(page),
    el("nav", { "aria-label": "Sections" }, links),
  );
}
