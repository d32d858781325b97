// Talks to the server's draft, one request at a time and in the order of the user's doing, and says what came of it.

import { catchUp } from "./pages.js";

const PROBLEMS_SHOWN = 3;
const NOT_DONE = {
  remove: "Nothing is deleted.",
  paste: "No cell is changed.",
  fill: "No cell is changed.",
};
const said = document.querySelector("#said");
let queue = Promise.resolve();
let fading = 0;

/** Children that are strings stay text. */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

/** The secret leaves the address at once, so that no link that is shared has it. */
export function takeSecret() {
  const secret = /^#secret=(.+)/.exec(location.hash)?.[1];
  if (secret) {
    localStorage.secret = secret;
    history.replaceState(history.state, "", location.pathname + location.search);
  }
  document.querySelector("#reader").hidden = "secret" in localStorage;
}

/** The table on the page, and the order that it is shown in. */
export function shownTable() {
  const query = new URLSearchParams(location.search);
  const choice = ["filter", "sort", "order"].map((name) => [name, query.get(name)?.trim() ?? ""]);
  return { table: document.querySelector("[data-table]")?.dataset.table, ...Object.fromEntries(choice) };
}

/** Resolves to the answer, which has `problems` if it is a refusal. */
export async function post(verb, body) {
  const headers = { "Fsmr-Secret": localStorage.secret ?? "" };
  try {
    const options = { method: "POST", headers, body: JSON.stringify(body), referrerPolicy: "same-origin" };
    const response = await fetch(`/draft/${verb}`, options);
    if (response.status === 403) document.querySelector("#reader").hidden = false;
    return await response.json();
  } catch {
    return { problems: [{ message: "the server gave no answer", hint: "Its terminal may say why." }] };
  }
}

/** Once all earlier edits are made. The body may be a promise. */
export function ask(verb, body) {
  return (queue = queue.then(async () => post(verb, await body)));
}

/** `onRefusal` gets the problems, which are otherwise said. */
export async function act(verb, body = {}, onRefusal = (problems) => complain(problems, NOT_DONE[verb])) {
  if (!said.dataset.isLasting) say("");
  const answer = await ask(verb, body);
  if (answer.problems) onRefusal(answer.problems);
  else {
    catchUp(answer.version);
    if (answer.warnings?.length) say("warning", ...described(answer.warnings));
    else if (answer.said) say("built", make("p", {}, answer.said));
    else if (said.className !== "error") say("");
  }
  return answer;
}

/** Resolves once the page shows what an edit has answered. */
export async function shown({ version }) {
  while (Number(document.body.dataset.version) < version) {
    await new Promise((resolve) => document.addEventListener("shown", resolve, { once: true }));
  }
}

export function described(problems) {
  const more = problems.length - PROBLEMS_SHOWN;
  const one = ({ message, hint, place }) =>
    make("p", {}, make("b", {}, message), hint && make("span", {}, hint), place && make("code", {}, place));
  return problems.slice(0, PROBLEMS_SHOWN).map(one).concat(more > 0 ? make("p", {}, `And at least ${more} more.`) : []);
}

export function complain(problems, outcome) {
  say("error", ...(outcome ? [make("p", {}, outcome)] : []), ...described(problems));
}

/** For one who types on without looking, so later edits do not take it away. */
export function complainLastingly(problems, outcome) {
  complain(problems, outcome);
  said.dataset.isLasting = "true";
}

/** An error stays until the user goes on to something else. */
export function say(tone, ...parts) {
  clearTimeout(fading);
  said.className = tone;
  delete said.dataset.isLasting;
  said.replaceChildren(...parts);
  if (tone === "built") fading = setTimeout(() => say(""), 4000);
}
