// A button with data-path asks first, and then calls that path of the API. Its other attributes:
//   data-method, data-body   the request; POST and {} unless given
//   data-ask, data-detail    the question
//   data-fields              the dialog's fields to show, whose values join the request
//   data-follow              open the execution that the answer names
//   data-progress            show a bulk replay's reports as they come

import { refresh } from "./page.js";

const dialog = document.getElementById("action");
const form = dialog.querySelector("form");
const [status, notes, progress, go, close] = [".status", ".notes", "progress", ".primary", ".close"].map((part) => form.querySelector(part));
const token = document.querySelector("meta[name=token]").content;
const notesShown = 100;

// action is what the open dialog is about.
let action = null;

function begin(button) {
  action = { ...button.dataset, body: JSON.parse(button.dataset.body ?? "{}"), stop: new AbortController() };
  form.reset();
  form.querySelector("h2").textContent = action.ask;
  form.querySelector(".detail").textContent = action.detail;
  for (const label of form.querySelectorAll("[data-field]")) {
    label.hidden = label.control.disabled = !action.fields?.split(" ").includes(label.dataset.field);
  }
  const dangerous = button.classList.contains("danger");
  go.textContent = button.textContent;
  go.classList.toggle("danger", dangerous);
  go.hidden = go.disabled = false;
  close.textContent = "Cancel";
  progress.hidden = true;
  progress.removeAttribute("value");
  say("");
  dialog.showModal();
  (form.querySelector("input:enabled:not([type=checkbox])") ?? (dangerous ? close : go)).focus();
}

function say(text, isProblem = false) {
  status.textContent = text;
  status.className = isProblem ? "status error ink" : "status";
  notes.replaceChildren();
}

function note(text) {
  if (notes.children.length < notesShown) notes.appendChild(document.createElement("li")).textContent = text;
}

function send() {
  const { host, reason, loadWorkflow } = Object.fromEntries(new FormData(form));
  return fetch("/console/api/" + action.path + encodeURIComponent(host ?? ""), {
    method: action.method ?? "POST",
    headers: { "X-Belay-Token": token, "Content-Type": "application/json", Accept: "application/x-ndjson, application/json" },
    body: JSON.stringify({ ...action.body, reason, loadWorkflow: loadWorkflow && true }),
    signal: action.stop.signal,
  });
}

async function explain(response) {
  const isJSON = response.headers.get("Content-Type")?.startsWith("application/json");
  const refusal = isJSON ? await response.json() : { message: await response.text() };
  say(refusal.message, true);
  if (!refusal.replay?.needsConfirmation || refusal.replay.unsettled.length > 0) return;
  for (const effect of refusal.replay.repeats) note(`${effect.subNode ?? effect.node}, item ${effect.item}: ${effect.summary}`);
  for (const effect of refusal.replay.mayRepeat) note(`${effect.subNode ?? effect.node}, item ${effect.item}: ${effect.summary}, only if its request now differs`);
  action.body.confirm = true;
  go.textContent = "Repeat them";
  go.classList.add("danger");
  close.focus();
}

async function* reports(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

async function watch(response) {
  go.hidden = true;
  close.textContent = "Stop";
  close.focus();
  for await (const { total, resolved, failed, waiting, skipped, outcomes, done, stopped } of reports(response)) {
    progress.max = total;
    progress.value = resolved + failed + waiting + skipped;
    status.textContent = `${resolved} of ${total} resolved, ${failed} failed, ${waiting} waiting, ${skipped} skipped.`;
    for (const { id, result, reason } of outcomes) {
      if (reason) note(`${id} ${result}: ${reason}`);
    }
    if (done) {
      status.append(stopped ? ` Stopped: ${stopped}` : " Done.");
      close.textContent = "Close";
      return;
    }
  }
  throw new Error("the answer was cut off");
}

async function perform() {
  const response = await send();
  if (!response.ok) {
    progress.hidden = true;
    await explain(response);
  } else if ("progress" in action) {
    await watch(response);
  } else if ("follow" in action) {
    location.assign("/console/executions/" + (await response.json()).id);
  } else {
    dialog.close();
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const current = action;
  current.sent = go.disabled = true;
  progress.hidden = false;
  close.textContent = "Close";
  say("");
  try {
    await perform();
  } catch (error) {
    if (current.stop.signal.aborted) return;
    progress.hidden = true;
    say(`The scheduler did not answer (${error.message}). The change may have been made.`, true);
  }
  go.disabled = false;
});

close.addEventListener("click", () => dialog.close());

dialog.addEventListener("close", () => {
  if ("progress" in action) action.stop.abort();
  if (action.sent) refresh();
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button[data-path]");
  if (button) begin(button);
});
