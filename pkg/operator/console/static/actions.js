// A button with data-path asks first, and then calls that path of the API. Its other attributes:
//   data-method, data-body   the request; POST and {} unless given
//   data-ask, data-detail    the question
//   data-fields              the dialog's fields to show, whose values join the request
//   data-follow              open the execution that the answer names
//   data-progress            show a bulk replay's reports as they come

import { Dialog } from "./dialog.js";
import { refresh } from "./page.js";
import { watch } from "./progress.js";

const token = document.querySelector("meta[name=token]").content;

function send(action, { host, reason, loadWorkflow }) {
  return fetch("/console/api/" + action.path + encodeURIComponent(host ?? ""), {
    method: action.method ?? "POST",
    headers: { "X-Belay-Token": token, "Content-Type": "application/json", Accept: "application/x-ndjson, application/json" },
    body: JSON.stringify({ ...action.body, reason, loadWorkflow: loadWorkflow && true }),
    signal: action.stop.signal,
  });
}

async function explain(action, dialog, response) {
  const isJSON = response.headers.get("Content-Type")?.startsWith("application/json");
  const { message, replay } = isJSON ? await response.json() : { message: await response.text() };
  dialog.fail(message);
  if (!replay?.needsConfirmation || replay.unsettled.length > 0) return;
  const describe = (write) => `${write.subNode ?? write.node}, item ${write.item}: ${write.summary}`;
  for (const write of replay.repeats) dialog.note(describe(write));
  for (const write of replay.mayRepeat) dialog.note(describe(write) + ", only if its request now differs");
  action.body.confirm = true;
  dialog.offerDanger(replay.repeats.length + replay.mayRepeat.length > 0 ? "Repeat them" : "Confirm");
}

async function perform(action, dialog) {
  const response = await send(action, dialog.values());
  if (!response.ok) {
    await explain(action, dialog, response);
  } else if ("progress" in action) {
    await watch(response, dialog, action.stop);
  } else if ("follow" in action) {
    const { id } = await response.json();
    if (dialog.isOpen()) location.assign("/console/executions/" + id);
  } else {
    dialog.close();
  }
}

function begin(button) {
  const action = { ...button.dataset, body: JSON.parse(button.dataset.body ?? "{}"), stop: new AbortController() };
  const dialog = new Dialog({ ...action, verb: button.textContent, dangerous: button.classList.contains("danger") });
  let sent = false;
  dialog.onSubmit(async () => {
    sent = true;
    try {
      await perform(action, dialog);
    } catch (error) {
      if (!action.stop.signal.aborted) dialog.fail(`The scheduler did not answer (${error.message}). The change may have been made.`);
    }
    if (!dialog.element.isConnected) refresh();
  });
  dialog.onClose(() => {
    if ("progress" in action) action.stop.abort();
    if (sent) refresh();
  });
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button[data-path]");
  if (button) begin(button);
});
