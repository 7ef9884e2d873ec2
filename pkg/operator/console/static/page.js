// Replaces the page's content in place, for paging and for pages that refresh themselves.

import { showTimes } from "./times.js";

const refreshEvery = 5000;
let latest = null;

function decorate() {
  showTimes();
  const inspected = document.getElementById("inspector")?.dataset.node;
  for (const node of document.querySelectorAll(".node")) {
    if (node.dataset.node === inspected) node.setAttribute("aria-current", "true");
  }
}

function replaceMain(fresh) {
  const focused = document.activeElement.id;
  const scrolled = [...document.querySelectorAll("[data-keep-scroll]")].map((box) => [box.id, box.scrollLeft, box.scrollTop]);
  const opened = [...document.querySelectorAll("details[open]")].map((details) => details.id);
  document.getElementById("main").replaceWith(fresh);
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  decorate();
  for (const [id, left, top] of scrolled) document.getElementById(id)?.scrollTo(left, top);
  document.getElementById(focused)?.focus({ preventScroll: true });
}

// load shows an address, and reports whether it did. A later call overtakes an earlier one.
export async function load(address) {
  latest?.abort();
  const request = (latest = new AbortController());
  try {
    const response = await fetch(address, { signal: request.signal });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("main");
    if (response.status === 401) location.assign(address);
    document.getElementById("stale").hidden = Boolean(fresh);
    if (!fresh) return false;
    replaceMain(fresh);
    history.replaceState(null, "", address);
    return true;
  } catch {
    document.getElementById("stale").hidden = request.signal.aborted;
    return false;
  } finally {
    if (latest === request) latest = null;
  }
}

export const refresh = () => load(location.pathname + location.search);

document.addEventListener("click", async (event) => {
  if (event.target.id === "zoom") document.body.classList.toggle("zoomed");
  const link = event.target.closest("a[data-swap][href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (await load(link.getAttribute("href"))) {
    document.getElementById(link.dataset.swap)?.firstElementChild.scrollIntoView({ block: "nearest" });
  }
});

setInterval(() => {
  const inUse = latest || document.querySelector("dialog[open]") || !getSelection().isCollapsed;
  if (document.querySelector("main[data-live]") && !document.hidden && !inUse) refresh();
  else showTimes();
}, refreshEvery);

decorate();
