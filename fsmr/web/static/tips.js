// Says what a point or a bar of a chart is, at once and for the keyboard too.

export function start() {
  const tip = Object.assign(document.createElement("p"), { id: "tip", hidden: true });
  document.documentElement.append(tip);
  const show = ({ target }) => {
    const mark = target.closest?.(".plot a");
    tip.hidden = !mark;
    if (!mark) return;
    tip.textContent = mark.getAttribute("aria-label");
    const box = mark.getBoundingClientRect();
    tip.style.left = `${Math.max(4, Math.min(box.right + 6, innerWidth - tip.offsetWidth - 4))}px`;
    tip.style.top = `${Math.max(4, box.top - tip.offsetHeight - 4)}px`;
  };
  for (const name of ["pointerover", "focusin", "shown"]) document.addEventListener(name, show);
}
