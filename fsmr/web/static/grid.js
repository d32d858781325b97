// Scrolls a table of any length, of which only the rows near the screen are in the page.

import { morph } from "./morph.js";
import { announce, fetchDocument, go, remember } from "./pages.js";

const ROW = 30; // pixels, as in tables.css
const SPARE = 30; // rows fetched beyond each edge of the screen
const MARGIN = 4; // and how few may be left before more are
const ANCHORS = 5; // rows by which the server tells how far a build has moved the view

let fetching = null;
export let cursor = -1; // the row that the keyboard is on
let sought = null; // the id of that row, from when a build moves the rows until it is found again
let topBefore = 0; // noted before a build moves the rows
let shownOrder = null;
let noting = 0;

export const grid = () => document.querySelector("#grid");
export const rows = () => document.querySelector("#rows");
export const total = () => Number(rows().dataset.total);
export const first = () => Number(rows().dataset.start);
export const rowAt = (place) => rows().children[place - first()];
const room = () => grid().clientHeight - document.querySelector("#columns").offsetHeight;

// A browser limits an element's height, so in a huge table one pixel of the track stands for more.
function pixelsPerRow() {
  const travel = document.querySelector("#track").offsetHeight - room();
  return travel > 0 && total() * ROW > room() ? travel / (total() - room() / ROW) : ROW;
}

/** The place of the row at the top, with a fraction. */
const top = () => grid().scrollTop / pixelsPerRow();

export const rowsOnScreen = () => Math.floor(room() / ROW);
export const topRow = () => Math.ceil(top());

function scrollToRow(place) {
  grid().scrollTop = place * pixelsPerRow();
}

/** What is typed next must not go to another row, so the cursor follows its own or, if that is far, is taken away. */
function findCursor() {
  if (!sought || !rowAt(Math.min(cursor, total() - 1))) return;
  const index = [...rows().children].findIndex((each) => each.id === sought);
  sought = null;
  if (index >= 0 && first() + index === cursor) return;
  cursor = index < 0 ? -1 : first() + index;
  announce("displaced");
}

function draw() {
  if (!grid()) return;
  findCursor();
  rows().style.top = `${Math.round(grid().scrollTop + (first() - top()) * ROW)}px`;
  rows().querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  rowAt(cursor)?.setAttribute("aria-selected", "true");
  if (rowAt(cursor)) grid().setAttribute("aria-activedescendant", rowAt(cursor).id);
  // Tab reaches the links of one row, and not those of hundreds.
  for (const link of rows().querySelectorAll("a[tabindex='0']")) link.tabIndex = -1;
  for (const link of rowAt(cursor)?.querySelectorAll("a") ?? []) link.tabIndex = 0;
  announce("drawn");
  fill();
}

async function fill() {
  const from = Math.floor(top());
  const screen = Math.min(Math.ceil(room() / ROW) + 1, 200);
  const isCovered = rowAt(Math.max(0, from - MARGIN)) && rowAt(Math.min(total() - 1, from + screen + MARGIN));
  if (isCovered || fetching || document.documentElement.classList.contains("loading")) return;
  const url = new URL(location.href);
  url.pathname += "/rows";
  url.searchParams.set("at", Math.max(0, from - SPARE));
  url.searchParams.set("count", screen + 2 * SPARE);
  const request = (fetching = new AbortController());
  const page = await fetchDocument(url, { signal: request.signal }).catch(() => null);
  if (request !== fetching) return;
  fetching = null;
  const fresh = page?.querySelector("#rows");
  // With another total, a build has come in between, and the whole page is about to follow it.
  if (!fresh || !grid() || Number(fresh.dataset.total) !== total()) return;
  morph(rows(), fresh);
  draw();
}

function notePlace() {
  clearTimeout(noting);
  if (!grid()) return;
  const url = new URL(location.href);
  const at = Math.round(top());
  if (at) url.searchParams.set("at", at);
  else url.searchParams.delete("at");
  remember({ cursor, left: grid().scrollLeft }, url);
}

function restorePlace() {
  if (!grid()) return void (shownOrder = null);
  [cursor, sought] = [history.state?.cursor ?? -1, null];
  scrollToRow(Number(new URLSearchParams(location.search).get("at")) || 0);
  grid().scrollLeft = history.state?.left ?? grid().scrollLeft;
  const order = `${location.pathname}?${new URLSearchParams(location.search).get("sort")}`;
  if (order !== shownOrder && history.state?.left === undefined) revealSortedColumn();
  shownOrder = order;
}

function revealSortedColumn() {
  const [key, sorted] = [":first-child", "[aria-sort]"].map((each) => grid().querySelector(`#columns > ${each}`));
  if (!sorted || sorted === key) return;
  const { left, right } = sorted.getBoundingClientRect();
  const beyond = right - grid().getBoundingClientRect().left - grid().clientWidth;
  grid().scrollLeft += Math.min(Math.max(0, beyond), left - key.getBoundingClientRect().right);
}

function sendAnchors(headers) {
  const place = grid() ? topRow() : 0;
  if (!place) return; // at the very top, new rows are to be seen
  const anchors = Array.from({ length: ANCHORS }, (_, step) => place + step).filter(rowAt);
  headers["Fsmr-Anchors"] = anchors.map((each) => `${rowAt(each).id}=${each}`).join(" ");
}

function keepPlace() {
  const moved = Number(document.querySelector("#track").dataset.moved);
  if (moved) {
    scrollToRow(topBefore + moved);
    if (cursor >= 0) cursor += moved;
  }
}

export function moveCursor(place) {
  [cursor, sought] = [Math.max(0, Math.min(total() - 1, place)), null];
  if (cursor < top()) scrollToRow(cursor);
  else if (cursor + 1 > top() + room() / ROW) scrollToRow(cursor + 1 - room() / ROW);
  draw();
}

function onKey(event) {
  if (!event.target.closest("#grid") || event.altKey || event.ctrlKey || event.metaKey || event.defaultPrevented) return;
  const screen = rowsOnScreen();
  const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: screen, PageUp: -screen }[event.key];
  const isInSight = cursor >= Math.floor(top()) && cursor <= top() + screen;
  if (step) moveCursor(isInSight ? cursor + step : topRow());
  else if (event.key === "Home" || event.key === "End") moveCursor(event.key === "Home" ? 0 : total());
  else if (event.key === "Enter" && event.target === grid()) open(rowAt(cursor));
  else return;
  grid()?.focus();
  event.preventDefault();
}

function open(row) {
  if (row) go(row.querySelector("a").getAttribute("href"));
}

export function start() {
  const on = (name, listener) => document.addEventListener(name, listener, true);
  on("scroll", ({ target }) => {
    if (target !== grid()) return;
    draw();
    clearTimeout(noting);
    noting = setTimeout(notePlace, 150);
  });
  on("leaving", notePlace);
  on("refreshing", ({ detail }) => sendAnchors(detail.headers));
  on("showing", () => {
    fetching?.abort();
    fetching = null;
    topBefore = grid() ? top() : 0;
    sought ??= grid() && rowAt(cursor)?.id;
  });
  on("shown", ({ detail }) => {
    if (detail.isMove) restorePlace();
    else if (grid()) keepPlace();
    requestAnimationFrame(draw); // by then the page no longer counts as loading
    draw();
  });
  on("keydown", onKey);
  on("click", ({ target }) => {
    const row = target.closest("#rows > div");
    if (!row) return;
    cursor = first() + [...rows().children].indexOf(row);
    draw();
  });
  on("dblclick", (event) => event.defaultPrevented || open(event.target.closest("#rows > div")));
  addEventListener("resize", draw);
  restorePlace();
  draw();
}
