// Updates the page's content in place, for paging and for pages that refresh themselves.
// A link or a form with data-swap does so, and then scrolls to the selector that the attribute holds, if any.
// After each update, the document gets the event "updated".

import { patch } from "./patch.js";
import { showTimes } from "./times.js";

const refreshEvery = 5000;
let latest = null;

// load shows an address, and reports whether it did. A later call overtakes an earlier one.
async function load(address) {
  latest?.abort();
  const request = (latest = new AbortController());
  try {
    const response = await fetch(address, { signal: request.signal });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("main");
    if (response.status === 401) location.assign(address);
    // A store that is away for a moment must not take the page that is being read.
    const usable = Boolean(fresh) && response.status < 500;
    document.getElementById("stale").hidden = usable;
    if (!usable) return false;
    showTimes(fresh);
    patch(document.getElementById("main"), fresh);
    history.replaceState(null, "", response.url);
    document.dispatchEvent(new Event("updated"));
    return true;
  } catch {
    document.getElementById("stale").hidden = request.signal.aborted;
    return false;
  } finally {
    if (latest === request) latest = null;
  }
}

export const refresh = () => load(location.pathname + location.search);

async function swap(address, selector) {
  if (!(await load(address))) return;
  for (const form of document.querySelectorAll("form[data-swap]")) form.reset();
  if (selector) document.querySelector(selector)?.scrollIntoView({ block: "nearest" });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-swap][href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  swap(link.getAttribute("href"), link.dataset.swap);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-swap]")) return;
  event.preventDefault();
  swap("?" + new URLSearchParams(new FormData(form)), form.dataset.swap);
});

setInterval(() => {
  const inUse = latest || document.querySelector("dialog[open]");
  if (document.querySelector("main[data-live]") && !document.hidden && !inUse) refresh();
  else showTimes();
}, refreshEvery);

showTimes();
