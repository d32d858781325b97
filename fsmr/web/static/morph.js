// Makes a part of the page like a new one by changing only what differs, so that focus, scrolling,
// selections and open folds outlast a build.
//
//   data-own      the scripts own this element, and the server's version is ignored
//   data-pending  the server has not worked this out yet, so what is there stays until it has
//   data-page     where this differs, the content is another page's, and nothing of it is kept

const VALUES = "[role=gridcell], .value";

/** With `flash`, values that change light up. */
export function morph(old, fresh, flash = false) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if ("own" in old.dataset || ("pending" in fresh.dataset && !("pending" in old.dataset))) return;
  if (old.isEqualNode(fresh) && !old.querySelector("input, select") && !old.matches("input, select")) return;
  const isOtherPage = old.dataset.page !== fresh.dataset.page;
  const { value, checked } = fresh;
  if (flash && old.matches(VALUES) && old.textContent !== fresh.textContent) light(old);
  copyAttributes(old, fresh);
  if (isOtherPage) old.replaceChildren(...fresh.childNodes);
  else morphChildren(old, fresh, flash);
  if (old.matches("input, select") && old !== document.activeElement) Object.assign(old, { value, checked });
}

function copyAttributes(old, fresh) {
  const isUsers = (name) => name === "open";
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !isUsers(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !isUsers(name)) old.setAttribute(name, value);
  }
}

// Children are paired by id, and those without one in their order. Moving a node would reset its
// scrolling, so the ones that have no partner are taken out first.
function morphChildren(parent, fresh, flash) {
  const name = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const spare = Map.groupBy([...parent.childNodes].reverse(), name);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(name(node))?.pop(), node]);
  for (const nodes of spare.values()) nodes.forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const [old, node] of pairs) {
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? node, next);
    if (old) morph(old, node, flash);
  }
}

function light(element) {
  // In steps, since each one repaints, and the next build should find the browser idle.
  const lit = { backgroundColor: "#f5b83d66" };
  element.animate([{ ...lit, offset: 0 }, { ...lit, offset: 0.8, easing: "steps(5)" }], 2500);
}
