// Keeps a filter's controls equal to the address. Its times are in UTC there, and in the reader's zone in the controls.

const form = () => document.getElementById("filters");

function localTime(utc) {
  const date = new Date(utc);
  if (Number.isNaN(date.getTime())) return "";
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, "2026-01-31T09:00:00".length);
}

function showRange() {
  for (const input of document.querySelectorAll("input[data-moment]")) input.defaultValue = localTime(input.dataset.moment);
}

document.addEventListener("formdata", ({ target, formData }) => {
  if (target !== form()) return;
  for (const [name, value] of [...formData]) {
    if (value === "") formData.delete(name);
    else if ("moment" in target.elements[name].dataset) formData.set(name, new Date(value).toISOString());
  }
});

// After Back, a browser shows the controls as they were left, which was for the next page.
addEventListener("pageshow", () => form()?.reset());
document.addEventListener("updated", showRange);
showRange();
