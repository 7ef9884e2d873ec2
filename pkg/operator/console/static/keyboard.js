const shortcuts = document.getElementById("shortcuts");
let previousKey = "";

function move(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const next = rows.indexOf(document.activeElement) + step;
  rows[Math.min(Math.max(next, 0), rows.length - 1)]?.focus();
}

const commands = new Map([
  ["j", () => move(1)],
  ["k", () => move(-1)],
  ["[", () => document.getElementById("failure-previous")?.click()],
  ["]", () => document.getElementById("failure-next")?.click()],
  ["/", () => document.querySelector(".filters :is(select, input)")?.focus()],
  ["?", () => shortcuts.showModal()],
]);

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, dialog[open]")) return;
  const section = [...document.querySelectorAll("[data-key]")].find((link) => link.dataset.key === event.key);
  if (previousKey === "g" && section) {
    section.click();
  } else if (commands.has(event.key)) {
    event.preventDefault();
    commands.get(event.key)();
  }
  previousKey = event.key;
});

document.getElementById("help").addEventListener("click", () => shortcuts.showModal());
