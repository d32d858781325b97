// A spreadsheet's habits in the grid: a cursor on one cell, a range, the clipboard and filling down.

import { act, ask, complain, shownTable } from "./draft.js";
import { askForExpression, edit, hasControl, isBusy, isCharacter } from "./forms.js";
import { cursor, first, grid, moveCursor, rowAt, rows, rowsOnScreen, topRow, total } from "./grid.js";

let column = -1; // of the cursor, whose row is the grid's. None is selected while it is negative
let reach = { down: 0, across: 0 }; // from the cursor to the range's other corner
let isInside = false; // the cells have the keys, until Escape gives them back to the page
let isDragging = false;

const headings = () => [...document.querySelector("#columns").children];
const heading = () => headings()[column];
const isActive = () => grid() && column >= 0 && cursor >= 0;
const hasFocus = () => isActive() && isInside && document.activeElement === grid();
const clamp = (number, count) => Math.max(0, Math.min(count - 1, number));

export function bounds() {
  const [top, left] = [cursor + Math.min(0, reach.down), column + Math.min(0, reach.across)];
  return { top, left, height: Math.abs(reach.down) + 1, width: Math.abs(reach.across) + 1 };
}

/** By a row that is in the page, since its place may have changed when the server comes to it. */
export function range() {
  const { top, left, height, width } = bounds();
  const known = rowAt(cursor) ? cursor : first();
  const corner = { row: rowAt(known).id, above: known - top, column: headings()[left].dataset.label };
  return { ...shownTable(), ...corner, height, width };
}

export function computeColumn() {
  askForExpression(headings().filter((each) => each.matches("[data-path]:not([data-computed])")), heading());
}

export function currentRow() {
  const row = isActive() && rowAt(cursor);
  return row && { row: row.id, key: row.firstElementChild.textContent };
}

function paint() {
  for (const cell of rows().querySelectorAll("[role=row] > [aria-selected]")) {
    for (const name of ["aria-selected", "aria-current"]) cell.removeAttribute(name);
  }
  if (!isActive()) return;
  const { top, left, height, width } = bounds();
  for (const [index, row] of [...rows().children].entries()) {
    if (first() + index < top || first() + index >= top + height) continue;
    for (const cell of [...row.children].slice(left, left + width)) cell.ariaSelected = "true";
  }
  const cell = rowAt(cursor)?.children[column];
  if (!cell) return;
  if (isInside) cell.ariaCurrent = "true";
  grid().ariaActiveDescendantElement = cell;
}

/** With `extending`, the range's other corner stays. */
export function select(place, across = Math.max(column, 0), extending = false) {
  const [row, to] = [clamp(place, total()), clamp(across, headings().length)];
  const stays = extending && isActive();
  reach = stays ? { down: cursor + reach.down - row, across: column + reach.across - to } : { down: 0, across: 0 };
  [column, isInside] = [to, true];
  moveCursor(row);
  const [key, { left, right }] = [headings()[0], heading()].map((each) => each.getBoundingClientRect());
  const beyond = right - grid().getBoundingClientRect().left - grid().clientWidth;
  if (column) grid().scrollLeft += Math.min(Math.max(0, beyond), left - key.right);
}

/** Returns whether the key is one that moves. */
function move({ key, shiftKey, ctrlKey, metaKey }) {
  const [far, back] = [ctrlKey || metaKey ? Infinity : 1, shiftKey ? -1 : 1];
  const ends = far > 1 ? Infinity : 0;
  const [down, across] = {
    ArrowDown: [far, 0], ArrowUp: [-far, 0], ArrowRight: [0, far], ArrowLeft: [0, -far],
    PageDown: [rowsOnScreen(), 0], PageUp: [-rowsOnScreen(), 0], Home: [-ends, -Infinity], End: [ends, Infinity],
    Enter: [back, 0], Tab: headings()[column + back] ? [0, back] : [back, -back * Infinity],
  }[key] ?? [];
  if (down === undefined) return false;
  if (isActive() && isInside) select(cursor + down, column + across, shiftKey && key !== "Enter" && key !== "Tab");
  else select(rowAt(cursor) ? cursor : topRow(), column < 0 ? 1 : column);
  return true;
}

function editCell(typed) {
  const [element, { path, label }] = [rowAt(cursor)?.children[column], heading().dataset];
  if (!element) return;
  if (!path) return document.querySelector("[data-do=rename]").click();
  select(cursor, column);
  const reselect = () => select(...placeOf(element));
  edit({ element, row: rowAt(cursor).id, path, label, move: (event) => isActive() && move(event), select: reselect }, typed);
}

function placeOf(cell) {
  const indexOf = (element) => [...element.parentNode.children].indexOf(element);
  return [first() + indexOf(cell.parentNode), indexOf(cell)];
}

function fillDown() {
  const cells = range(); // one row takes what is above it
  act("fill", cells.height > 1 ? cells : { ...cells, above: cells.above + 1, height: 2 });
}

async function copy(thenClear) {
  const cells = range();
  const asked = ask("copy", cells);
  const type = "text/plain";
  const blob = asked.then(({ text, problems }) => (problems ? Promise.reject(problems) : new Blob([text], { type })));
  try {
    await navigator.clipboard.write([new ClipboardItem({ [type]: blob })]);
  } catch (error) {
    return complain((await asked).problems ?? [{ message: "the browser refused the clipboard", hint: error.message }]);
  }
  if (thenClear) act("paste", { ...cells, text: "" });
}

function selectAll() {
  select(total(), Infinity);
  select(0, 0, true);
}

const WITH_CONTROL = { a: selectAll, c: () => copy(false), x: () => copy(true), d: fillDown };

function onKey(event) {
  if (event.target !== grid()) return;
  const { key } = event;
  const isOnKey = isActive() && !heading().dataset.path;
  if (!hasFocus()) {
    if (key === "Tab" || !move(event)) return;
  } else if (key === "Escape") {
    isInside = false;
    return paint();
  } else if (hasControl(event) && Object.hasOwn(WITH_CONTROL, key.toLowerCase())) WITH_CONTROL[key.toLowerCase()]();
  else if (key === "Enter" && isOnKey) return; // the grid opens the row
  else if (key === "Enter" || key === "F2") editCell();
  else if (key === "Delete" || key === "Backspace") act("paste", { ...range(), text: "" });
  else if (isCharacter(event)) {
    editCell(""); // the box has the focus by the time that the character comes
    return event.stopPropagation();
  } else if (!move(event)) return;
  event.preventDefault();
}

const cellOf = ({ target }) => target.closest?.("#rows > div > div");

export function start() {
  const on = (name, listener) => addEventListener(name, listener, true); // ahead of the grid's own
  on("keydown", onKey);
  on("drawn", paint);
  on("displaced", () => {
    reach = { down: 0, across: 0 };
    if (cursor < 0) isInside = false;
  });
  on("shown", ({ detail }) => {
    if (detail.isMove) column = -1;
    else if (isActive() && bounds().top + bounds().height > total()) reach = { down: 0, across: 0 };
  });
  on("mousedown", (event) => {
    if (!cellOf(event) || event.button) return;
    event.preventDefault(); // or it would select text
    grid().focus({ preventScroll: true });
    select(...placeOf(cellOf(event)), event.shiftKey);
    isDragging = true;
  });
  on("mouseover", (event) => isDragging && event.buttons && cellOf(event) && select(...placeOf(cellOf(event)), true));
  on("mouseup", () => (isDragging = false));
  on("click", (event) => {
    // A click selects a cell, so a reference takes Ctrl to follow. A row's key is a plain link.
    const isReference = event.target.closest("[role=gridcell] a") && !(event.ctrlKey || event.metaKey);
    if (!cellOf(event) || !(isReference || event.shiftKey)) return;
    event.preventDefault();
    event.stopPropagation();
  });
  on("dblclick", (event) => {
    if (!cellOf(event) || !heading().dataset.path || isBusy()) return;
    event.preventDefault();
    editCell();
  });
  on("paste", (event) => {
    if (!hasFocus() || !event.clipboardData.types.includes("text/plain")) return;
    event.preventDefault();
    act("paste", { ...range(), text: event.clipboardData.getData("text/plain") });
  });
}
