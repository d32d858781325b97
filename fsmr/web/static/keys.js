// The keys that work on every page. The grid has its own.

import { focusContent, go } from "./pages.js";

function focusBox(selector) {
  document.querySelector(selector)?.focus();
  document.querySelector(selector)?.select();
}

function stepTable(step) {
  const links = [...document.querySelectorAll("#tables a")];
  const at = links.findIndex((link) => link.hasAttribute("aria-current"));
  links.at(at < 0 ? Math.min(step, 0) : (at + step) % links.length)?.click();
}

const KEYS = {
  "/": () => focusBox("#search"),
  f: () => focusBox("#filter"),
  "[": () => stepTable(-1),
  "]": () => stepTable(1),
  b: () => document.querySelector(".table-head .tabs a:not([aria-current])")?.click(),
  p: () => go("/problems"),
  c: () => go("/builds"),
  "?": () => document.querySelector("#help").togglePopover(),
};

/** The arrows lead from the search box through its results. */
function stepResult(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [...document.querySelectorAll("#search, #results a")];
  const next = step && stops.includes(event.target) && stops[stops.indexOf(event.target) + step];
  if (next) next.focus();
  return next;
}

export function start() {
  document.addEventListener("keydown", (event) => {
    const hasAltGraph = event.getModifierState("AltGraph"); // which some keyboards need for [ and ]
    if (event.metaKey || (event.ctrlKey && !hasAltGraph) || event.defaultPrevented) return;
    if (event.target.closest("textarea, dialog")) return;
    if (stepResult(event)) return event.preventDefault();
    if (event.target.matches("input[type=search], select")) {
      const leaves = event.key === "Escape" || (event.key === "ArrowDown" && event.target.id === "filter");
      if (!leaves || event.target.closest("#help")) return;
      focusContent();
    } else if (Object.hasOwn(KEYS, event.key)) KEYS[event.key]();
    else return;
    event.preventDefault();
  });
}
