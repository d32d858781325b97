// Asks for a value: in a box over its cell, or in a dialog if it has parts. Also the dialogs about rows.

import { act, ask, complain, complainLastingly, described, make, say, shownTable } from "./draft.js";
import { input, isForm, labelled, textInput } from "./inputs.js";

const ARROWS = ["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"];
const typing = document.querySelector("#typing");
const dialog = document.querySelector("#form");
let edited = null; // the element that the box lies over, and follows

export const isBusy = () => !typing.hidden || dialog.open;
export const hasControl = (event) => event.metaKey || (event.ctrlKey && !event.getModifierState("AltGraph"));
export const isCharacter = (event) => !hasControl(event) && /^(.|Dead|Process)$/u.test(event.key);

/**
 * `at` has the value's element, row, path and label, and `move`, which gets the key that ended the edit.
 * With `typed`, that replaces the value, and an arrow ends the edit as in a spreadsheet.
 */
export async function edit(at, typed, problems = []) {
  const home = document.activeElement;
  const about = { ...shownTable(), row: at.row, path: at.path };
  const asked = ask("input", about);
  const text = textInput(typed ?? "", at.label);
  const note = make("div", { className: problems.length ? "error" : "" }, ...described(problems));
  let isOpen = true;
  let lacksValue = typed === undefined; // keys may come sooner than the value that they follow

  function close() {
    const hasFocus = typing.contains(document.activeElement);
    isOpen = false;
    if (hasFocus) home.focus({ preventScroll: true });
    typing.hidden = true;
  }

  function commit() {
    if (!isOpen) return;
    const given = text.read();
    close();
    const content = async (found) => (lacksValue ? found.text + given : text.resolved());
    const body = asked.then(async (found) => ({ ...about, was: found.was, content: await content(found) }));
    act("set", body, (refusals) => giveBack(given, refusals));
  }

  async function giveBack(given, refusals) {
    const found = await asked;
    if (found.refusal || found.problems) return; // which has been said
    if (isBusy() || !at.element.isConnected) {
      return complainLastingly(refusals, `${at.label} is not set to ${given}`);
    }
    at.select?.();
    edit(at, given, refusals);
  }

  text.addEventListener("picked", commit);
  text.addEventListener("focusout", () => document.hasFocus() && commit());
  text.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.isComposing) return;
    const leaves = typed !== undefined && !problems.length && ARROWS.includes(event.key);
    if (event.key === "Escape") close();
    else if (event.key === "Enter" || event.key === "Tab" || leaves) {
      commit();
      at.move(event);
    } else if (event.key === "s" && (event.ctrlKey || event.metaKey)) return commit();
    else return;
    event.preventDefault();
  });
  typing.replaceChildren(text, note);
  edited = at.element;
  typing.hidden = false;
  placeBox();
  text.box.focus();
  text.box.selectionStart = text.box.value.length; // so that typing on blindly cannot replace a refused value

  const found = await asked;
  if (found.problems || found.refusal) {
    if (isOpen) close();
    return complain(found.problems ?? [found.refusal]);
  }
  text.shapeAs(found.shape);
  if (!isOpen) return;
  if (found.path !== at.path || (typed === undefined && isForm(found.shape))) {
    close();
    const form = input(found.shape, found.content, found.declared, at.label);
    const request = () => ["set", { ...about, path: found.path, was: found.was, content: form.read() }];
    return fillIn(at.label, "Set", [form], request);
  }
  if (lacksValue) text.box.value = found.text + text.box.value;
  lacksValue = false;
  text.fit();
  if (!problems.length) note.append(make("code", {}, found.shape.type), " ", found.shape.doc ?? "");
  text.suggest(typed === undefined ? "" : text.read());
}

export function placeBox() {
  if (typing.hidden || !edited.isConnected) return;
  const { left, top, bottom, width } = edited.getBoundingClientRect();
  const [wide, isLow] = [Math.min(Math.max(width, 260), innerWidth - 8), top > innerHeight * 0.6];
  const upright = isLow ? `bottom:${innerHeight - Math.min(bottom, top + 30)}px` : `top:${top}px`;
  typing.style.cssText = `left:${Math.max(4, Math.min(left, innerWidth - wide - 4))}px;width:${wide}px;${upright}`;
  typing.className = isLow ? "upward" : "";
}

/** Resolves to the answer once the request that `request` makes is not refused. */
function fillIn(title, verb, parts, request) {
  return new Promise((resolve) => {
    const faults = make("div", { className: "error", role: "alert" });
    const done = make("button", { className: "primary", onclick: submit }, verb);
    const cancel = make("button", { onclick: () => dialog.close() }, "Cancel");

    async function submit() {
      if (done.ariaBusy) return;
      done.ariaBusy = "true";
      const answer = await act(...request(), (problems) => faults.replaceChildren(...described(problems)));
      done.ariaBusy = null;
      if (answer.problems) return;
      dialog.close();
      resolve(answer);
    }

    dialog.onkeydown = (event) => {
      const isTaken = event.defaultPrevented || event.isComposing || event.target.matches("button");
      if (event.key !== "Enter" || isTaken) return;
      event.preventDefault();
      submit();
    };
    const content = make("div", { className: "fields" }, ...parts);
    const buttons = make("p", { className: "actions" }, cancel, done);
    dialog.replaceChildren(make("h2", { id: "form-title" }, title), content, faults, buttons);
    say("");
    dialog.showModal();
    dialog.querySelector("textarea")?.select();
  });
}

/** With a row, the new one is a copy of it. Resolves to the answer, as `renameRow` does. */
export async function addRow(like) {
  const about = { ...shownTable(), row: like?.row };
  const { keys, shape, declared, problems } = await ask("new-row", about);
  if (problems) return complain(problems);
  const key = keys.map((name) => textInput("", name));
  const form = input(shape, "", declared, "value", keys);
  const parts = [...key.map((each, index) => labelled(keys[index], "the key", each)), form];
  const request = () => ["add", { ...about, key: key.map((each) => each.read()), content: form.read() }];
  return fillIn(like ? `Duplicate ${like.key}` : `Add a row to ${about.table}`, "Add", parts, request);
}

export function renameRow({ row, key }) {
  const name = textInput(key, "New key");
  const note = make("p", { className: "dim" }, "All that refers to it changes too.");
  const request = () => ["rename", { ...shownTable(), row, key: name.read() }];
  return fillIn(`Rename ${key}`, "Rename", [name, note], request);
}

export function discardDraft(revision) {
  const note = make("p", {}, "All edits that are not saved will be lost. This cannot be undone.");
  return fillIn("Discard the draft?", "Discard", [note], () => ["discard", { revision }]);
}

/** `columns` are headings, of which `current` is chosen at first. */
export function askForExpression(columns, current) {
  const options = columns.map((each) => new Option(each.dataset.label, each.dataset.path, false, each === current));
  const column = make("select", { ariaLabel: "Column" }, ...options);
  const expression = textInput("", "Expression");
  const suggest = () => (expression.box.placeholder = `round(${column.selectedOptions[0]?.text} * 1.1)`);
  column.onchange = suggest;
  suggest();
  const rows = document.querySelector("#count span").textContent;
  const parts = [labelled("Column", "", column), labelled("Expression", "", expression)];
  const request = () => ["compute", { ...shownTable(), path: column.value, expression: expression.read() }];
  fillIn(`Set a column in ${rows}`, "Set", parts, request);
  if (columns.includes(current)) expression.box.focus();
}
