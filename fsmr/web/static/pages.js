// Goes from page to page, and brings the present one up to date, without ever loading the document again.
// The server makes all markup, so no user's text or 64-bit number is handled here.

import { morph } from "./morph.js";

const root = document.documentElement;
const fault = document.querySelector("#fault");
let loading = null; // the request for a page that is under way
let wanted = 0; // the newest version that the server has announced
let isStale = false; // the last request failed
let shownAddress = here();

function here() {
  return location.pathname + location.search;
}

/** The element that a page other than a grid scrolls in. */
function scroller() {
  return document.querySelector("#charts") ?? document.querySelector("#main");
}

export function announce(name, detail) {
  document.dispatchEvent(new CustomEvent(name, { detail }));
}

/** Notes something in the address or in the history, without loading anything. */
export function remember(state, address = location.href) {
  if (loading?.isMove) return;
  history.replaceState({ ...history.state, ...state }, "", address);
  shownAddress = here();
}

export function go(address, { replace = false } = {}) {
  announce("leaving");
  remember({ scrolled: scroller().scrollTop });
  history[replace ? "replaceState" : "pushState"](null, "", address);
  return load(true);
}

/** Called with each version that the server announces. */
export function catchUp(version) {
  wanted = version;
  const isBehind = isStale || wanted > Number(document.body.dataset.version);
  if (isBehind && (!loading || loading.isExtra)) load(here() !== shownAddress);
}

export async function fetchDocument(address, options) {
  const response = await fetch(address, options);
  if (!response.headers.get("content-type")?.startsWith("text/html")) {
    throw new RangeError(`The server answered ${response.status}. Its terminal may say why.`);
  }
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

async function load(isMove, steps = [quickly, wholly]) {
  loading?.abort();
  const request = (loading = Object.assign(new AbortController(), { isMove }));
  root.classList.toggle("loading", isMove);
  try {
    for (const step of steps) await step(request);
    isStale = false;
    fault.hidden = true;
  } catch (error) {
    if (request.signal.aborted) return;
    isStale = true;
    fault.textContent = `This page could not be loaded. ${error instanceof RangeError ? error.message : ""}`;
    fault.hidden = false;
  }
  loading = null;
  root.classList.remove("loading");
  if (!isStale) catchUp(wanted);
}

async function quickly(request) {
  const { isMove, signal } = request;
  const headers = {};
  if (!isMove) {
    announce("leaving");
    announce("refreshing", { headers });
  }
  const page = await fetchDocument(location.href, { signal, headers });
  const before = document.querySelector("#main").dataset.page;
  show(page, isMove);
  request.isMove = false;
  shownAddress = here();
  root.classList.remove("loading");
  if (isMove && before !== document.querySelector("#main").dataset.page) arrive();
}

/** Fills in what the server left pending. A newer build does not wait for it. */
async function wholly(request) {
  if (!document.body.dataset.hasMore || wanted > Number(document.body.dataset.version)) return;
  request.isExtra = true;
  show(await fetchDocument(location.href, { signal: request.signal, headers: { "Fsmr-Whole": "1" } }), false);
}

function show(page, isMove) {
  announce("showing", { isMove });
  document.title = page.title;
  if (page.querySelector("[data-pending]")) page.body.dataset.hasMore = "yes";
  morph(document.body, page.body, !isMove);
  announce("shown", { isMove });
}

function arrive() {
  scroller().scrollTop = history.state?.scrolled ?? 0;
  if (!document.activeElement.matches("#search")) focusContent();
  document.querySelector("#tables [aria-current]")?.scrollIntoView({ block: "nearest" });
}

export function focusContent() {
  (document.querySelector("#grid") ?? document.querySelector("#main")).focus({ preventScroll: true });
}

function addressOf(form) {
  const url = new URL(form.getAttribute("action") ?? location.pathname, location.href);
  return withChoices(url, form, url.pathname === location.pathname ? location.search : "");
}

/** The form's values, and then the rest of a query. The page may lag behind both while another loads. */
function withChoices(url, form, query) {
  const rest = [...new URLSearchParams(query)].filter(([name]) => name !== "at" && !form.elements[name]);
  url.search = new URLSearchParams([...new FormData(form), ...rest].filter(([, value]) => value));
  return url;
}

/** A heading or a tab keeps what is typed in the filter, though that has not loaded yet. */
function destinationOf(link) {
  const url = new URL(link.getAttribute("href"), location.href);
  const form = link.closest("#columns, .table-head") && document.querySelector("form.tools");
  return form ? withChoices(url, form, url.search) : url;
}

let typing = 0;

function submit(form) {
  clearTimeout(typing);
  const url = addressOf(form);
  // The history gets one entry for a search, and not one for each of its letters.
  const replace = history.state?.typedAt === url.pathname;
  go(url, { replace });
  history.replaceState({ typedAt: url.pathname }, "");
}

export function start() {
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    const address = link?.getAttribute("href");
    if (!address?.startsWith("/") || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    clearTimeout(typing);
    document.querySelector("#side:popover-open")?.hidePopover();
    go(destinationOf(link));
  });
  document.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(event.target);
  });
  document.addEventListener("input", ({ target }) => {
    if (!target.form) return;
    clearTimeout(typing);
    typing = setTimeout(() => submit(target.form), target.type === "search" ? 220 : 0);
  });
  addEventListener("popstate", () => {
    if (here() === shownAddress) return; // only the fragment differs
    if (document.activeElement.form) focusContent(); // or the box would keep its text
    load(true);
  });
  arrive();
  if (document.querySelector("[data-pending]")) {
    document.body.dataset.hasMore = "yes";
    load(false, [wholly]);
  }
}
