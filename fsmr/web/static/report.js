// Filters the report's problems by file. Where scripts are blocked, the box stays hidden.
const box = document.querySelector("#problems input");
const groups = [...document.querySelectorAll(".group")];
box.hidden = false;
box.addEventListener("input", () => {
  const text = box.value.trim().toLowerCase();
  let shown = 0;
  for (const group of groups) {
    group.hidden = !group.querySelector("b").textContent.toLowerCase().includes(text);
    if (!group.hidden) group.open = ++shown <= 12;
  }
  document.querySelector("#no-match").hidden = shown > 0;
});
