// With --edit: the buttons, the keys that work on every page, and the values of a row's page.

import * as cells from "./cells.js";
import { act, complain, say, shown, shownTable, takeSecret } from "./draft.js";
import { addRow, discardDraft, edit, isBusy, isCharacter, placeBox, renameRow } from "./forms.js";
import { focusContent, go } from "./pages.js";

const rowPage = () => document.querySelector(".row-page[data-row]")?.dataset;
const revision = () => document.querySelector("#draft")?.dataset.revision;

function withRow(work) {
  const row = rowPage() ?? cells.currentRow();
  if (row) return work(row);
  complain([{ message: "select a row first" }]);
}

async function remove({ row }) {
  const { table } = shownTable();
  const isOnItsPage = rowPage();
  const { top, left } = cells.bounds();
  const answer = await act("remove", isOnItsPage ? { table, row } : cells.range());
  if (answer.problems) return;
  if (isOnItsPage) return go(`/tables/${encodeURIComponent(table)}`);
  await shown(answer);
  cells.select(top, left);
}

/** In the grid if it is there, and otherwise on its own page. */
async function showRow(answer) {
  if (!answer?.row) return;
  if (rowPage() || answer.place === undefined) return go(answer.row);
  await shown(answer);
  cells.select(answer.place);
  focusContent();
}

const ACTIONS = {
  add: async () => showRow(await addRow()),
  duplicate: async () => showRow(await withRow(addRow)),
  rename: async () => showRow(await withRow(renameRow)),
  remove: () => withRow(remove),
  compute: cells.computeColumn,
  discard: () => discardDraft(revision()),
};

function editValue(element, typed) {
  const move = (event) => event.key === "Tab" && stepValue(element, event.shiftKey ? -1 : 1);
  edit({ ...element.dataset, element, row: element.closest("[data-row]").dataset.row, move }, typed);
}

function stepValue(element, step) {
  const values = [...document.querySelectorAll(".value[data-path]")];
  values[values.indexOf(element) + step]?.focus();
}

/** As in a cell. Otherwise the letters of a word would work as keys, and its x would delete the row. */
function typeOverValue(event) {
  if (!event.target.matches(".value[data-path]") || !isCharacter(event) || event.key === " ") return;
  editValue(event.target, "");
  event.stopPropagation();
}

function onKey(event) {
  const { key, target, shiftKey } = event;
  const letter = (event.ctrlKey || event.metaKey) && !event.altKey && key.toLowerCase();
  if (key === "Escape") say("");
  if (isBusy() || event.defaultPrevented) return;
  const button = [...document.querySelectorAll("[aria-keyshortcuts]")].find((each) => each.ariaKeyShortcuts === key);
  if (letter === "s") revision() ? act("save", { revision: revision() }) : go("/draft");
  else if (target.matches("input, select")) return;
  else if (letter === "z" || letter === "y") act(letter === "y" || shiftKey ? "redo" : "undo");
  else if (button && !letter) button.click();
  else if (!target.matches(".value[data-path]")) return;
  else if (key === "Enter" || key === "F2" || key === " ") editValue(target);
  else if (key === "ArrowDown" || key === "ArrowUp") stepValue(target, key === "ArrowDown" ? 1 : -1);
  else return;
  event.preventDefault();
}

function onClick({ target }) {
  const { do: verb, step } = target.closest("[data-do]")?.dataset ?? {};
  const value = !target.closest("a") && target.closest(".value[data-path]");
  if (value) editValue(value);
  else if (target.closest("#said")) getSelection().isCollapsed && say("");
  if (!verb) return;
  say("");
  document.querySelector("#grid")?.focus({ preventScroll: true });
  if (ACTIONS[verb]) ACTIONS[verb]();
  else act(verb, { revision: revision(), step: Number(step ?? 0) });
}

takeSecret();
addEventListener("hashchange", takeSecret);
addEventListener("keydown", typeOverValue, true);
document.addEventListener("keydown", onKey);
document.addEventListener("click", onClick);
document.addEventListener("shown", ({ detail }) => detail.isMove && say(""));
for (const name of ["scroll", "resize", "drawn", "shown"]) addEventListener(name, placeBox, true);
cells.start();
