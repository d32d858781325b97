// The input that a type calls for. Each is an element with `read()`, which gives texts, lists and mappings.

import { make, post, shownTable } from "./draft.js";

let count = 0; // of lists of choices, for their ids

export const isForm = (shape) => ["item", "flags", "declared", "fields"].some((part) => part in shape);

/** The index of the choice that is spelt so, or else of the only one that is so named. */
function meant(choices, typed) {
  const indexes = (test) => [...choices.keys()].filter((index) => test(choices[index]));
  const named = indexes(({ note }) => note && note.toLowerCase() === typed.toLowerCase());
  return indexes(({ text }) => text === typed)[0] ?? (named.length === 1 ? named[0] : undefined);
}

/** A box for text. Once it is told its shape, it lists what fits. */
export function textInput(text, label) {
  const box = make("textarea", { value: text, rows: 1, spellcheck: false, ariaLabel: label });
  const list = make("div", { className: "choices", id: `choices-${++count}`, role: "listbox", tabIndex: -1 });
  const element = make("div", { className: "text" }, box, list);
  const { table } = shownTable();
  let type = "";
  let asked = null;

  const lit = () => list.querySelector("[aria-selected=true]");
  const search = async (typed) => (await post("choices", { table, type, typed })).choices ?? [];
  const fit = () => (box.rows = Math.min(12, box.value.split("\n").length));

  function light(option) {
    lit()?.removeAttribute("aria-selected");
    option?.setAttribute("aria-selected", "true");
    option?.scrollIntoView({ block: "nearest" });
    box.setAttribute("aria-activedescendant", option?.id ?? "");
  }

  function show(choices) {
    const option = ({ text, note, image }, index) => {
      const parts = [image && make("img", { src: image, alt: "" }), make("span", {}, text), make("small", {}, note)];
      return make("div", { role: "option", id: `${list.id}-${index}`, text }, ...parts);
    };
    list.replaceChildren(...choices.map(option));
    box.ariaExpanded = String(choices.length > 0);
  }

  async function suggest(typed) {
    if (!type) return;
    light(null);
    const request = (asked = search(typed));
    const choices = await request;
    if (request !== asked || document.activeElement !== box) return;
    show(choices);
    light(list.children[meant(choices, box.value) ?? (typed ? 0 : -1)]);
  }

  function take(option) {
    box.value = option?.text ?? box.value;
    asked = null;
    show([]);
  }

  box.addEventListener("input", fit);
  box.addEventListener("input", () => suggest(box.value));
  box.addEventListener("click", () => list.firstChild || suggest(""));
  box.addEventListener("blur", () => take(null));
  box.addEventListener("keydown", (event) => {
    const step = type && { ArrowDown: "nextSibling", ArrowUp: "previousSibling" }[event.key];
    if (event.isComposing) return;
    if (event.key === "Enter" && event.altKey) {
      box.setRangeText("\n", box.selectionStart, box.selectionEnd, "end");
      fit();
    } else if (step && list.firstChild) light(lit() ? (lit()[step] ?? lit()) : list.firstChild);
    else if (step) suggest("");
    else if (event.key === "Enter" || event.key === "Tab") return take(lit());
    else return;
    event.preventDefault();
  });
  list.addEventListener("pointerdown", (event) => event.preventDefault()); // the box keeps the focus
  list.addEventListener("click", ({ target }) => {
    take(target.closest("[role=option]"));
    element.dispatchEvent(new Event("picked"));
  });
  fit();

  return Object.assign(element, {
    box,
    fit,
    suggest,
    read: () => box.value,
    shapeAs(shape) {
      type = shape.choices ?? "";
      box.placeholder = shape.default ?? "";
      if (type) Object.assign(box, { role: "combobox" }).setAttribute("aria-controls", list.id);
      return element;
    },
    /** For a name that was typed faster than its row could be listed. */
    async resolved() {
      const typed = box.value;
      const choices = type && typed ? await search(typed) : [];
      return choices[meant(choices, typed)]?.text ?? typed;
    },
  });
}

/** `content` is "" where there is no value yet. Fields that are named in `without` are left out. */
export function input(shape, content, declared, label, without = []) {
  const { fields, tag, variants } = declared[shape.declared] ?? shape;
  if (shape.flags) return flagsInput(shape.flags, content);
  if (shape.item) return itemsInput(shape, content, declared, label);
  if (!fields && !tag) return textInput(content, label).shapeAs(shape);
  const inner = (given) =>
    tag ? unionInput(tag, variants, given, declared, without) : fieldsInput(fields, given, declared, without);
  return shape.is_optional || shape.default ? optionalInput(inner, content, shape.default) : inner(content);
}

export const labelled = (name, note, element, title = "") =>
  make("div", { className: "field" }, make("span", { title }, name, note && make("code", {}, note)), element);

const button = (text, ariaLabel, onclick) => make("button", { type: "button", ariaLabel, onclick }, text);
const focusIn = (element) => element.querySelector("textarea, select, input, button")?.focus();

function fieldsInput(fields, content, declared, without) {
  const given = new Map(Object.entries(content));
  const shown = fields.filter(({ name }) => !without.includes(name));
  const inputs = shown.map((field) => [field, input(field, given.get(field.name) ?? "", declared, field.name)]);
  const read = () => Object.fromEntries([...given, ...inputs.map(([{ name }, each]) => [name, each.read()])]);
  const lines = inputs.map(([{ name, type, doc }, each]) => labelled(name, type, each, doc ?? ""));
  return make("div", { className: "fields", read }, ...lines);
}

function unionInput(tag, variants, content, declared, without) {
  const options = variants.map(([name]) => new Option(name, name, false, name === content[tag]));
  const choice = make("select", { ariaLabel: tag }, ...options);
  const fields = () => declared[variants[choice.selectedIndex][1]].fields;
  let inner = fieldsInput(fields(), content, declared, without);
  choice.onchange = () => {
    const shared = Object.entries(inner.read()).filter(([name]) => fields().some((each) => each.name === name));
    inner.replaceWith((inner = fieldsInput(fields(), Object.fromEntries(shared), declared, without)));
  };
  const read = () => ({ [tag]: choice.value, ...inner.read() });
  return make("div", { className: "fields", read }, labelled(tag, "", choice), inner);
}

/** It is only built when it is wanted, since a type may hold itself. */
function optionalInput(build, content, fallback) {
  let inner = content && build(content);
  const toggle = make("input", { type: "checkbox", checked: Boolean(inner) });
  const label = make("label", {}, toggle, fallback ? `Other than ${fallback}` : "Has a value");
  const element = make("div", { className: "fields", read: () => (toggle.checked ? inner.read() : "") }, label, inner);
  toggle.onchange = () => (toggle.checked ? element.append((inner ||= build(""))) : inner.remove());
  return element;
}

function flagsInput(flags, content) {
  const boxes = flags.map((value) => make("input", { type: "checkbox", value, checked: content.includes(value) }));
  const chosen = () => boxes.filter((each) => each.checked).map((each) => each.value);
  const read = () => (chosen().length || content ? chosen() : "");
  return make("div", { className: "flags", read }, ...boxes.map((box) => make("label", {}, box, box.value)));
}

/** A list, or a map if the shape has a key. */
function itemsInput(shape, content, declared, label) {
  const items = make("div", { className: "fields" });
  const adder = button("+ Add", `Add to ${label}`, () => focusIn(add("", "")));

  function add(name, given) {
    const key = shape.key && input(shape.key, name, declared, `A key of ${label}`);
    const value = input(shape.item, given, declared, `An item of ${label}`);
    const raise = () => item.previousSibling && item.after(item.previousSibling);
    const remove = () => {
      adder.focus();
      item.remove();
    };
    const buttons = [!key && button("↑", "Move up", raise), button("×", "Remove", remove)];
    const read = () => (key ? [key.read(), value.read()] : value.read());
    const item = make("div", { className: "item", read }, key, value, ...buttons);
    return items.appendChild(item);
  }

  function read() {
    const all = [...items.children].map((each) => each.read());
    return !all.length && !content ? "" : shape.key ? Object.fromEntries(all) : all;
  }

  for (const [name, given] of Object.entries(content)) add(name, given);
  const fallback = !content && shape.default && make("small", {}, ` instead of ${shape.default}`);
  return make("div", { className: "fields", read }, items, make("div", {}, adder, fallback));
}
