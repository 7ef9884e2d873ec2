// Shows a bulk replay's reports in its dialog, and ends with a tally however the replay does.

async function* reports(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

// A cause quotes an answer's body as a JSON string.
const unescaped = (cause) => cause.replace(/(\d{3} - )"(.*?)"?$/s, (_, status, body) => status + body.replace(/\\(["\\/])/g, "$1").replace(/\\[nrt]/g, " "));

export async function watch(response, dialog, stop) {
  const watching = new AbortController();
  dialog.insteadOfLeaving("Stop", () => stop.abort(), watching.signal);
  let ending = "";
  let unreported = "others";
  try {
    for await (const { total, resolved, failed, waiting, skipped, outcomes, done, stopped } of reports(response)) {
      const reported = resolved + failed + waiting + skipped;
      Object.assign(dialog.progress, { max: total, value: reported });
      dialog.status.textContent = `${resolved} of ${total} resolved, ${failed} failed, ${waiting} waiting, ${skipped} skipped.`;
      unreported = `other ${total - reported}`;
      for (const { id, result, reason } of outcomes) {
        if (reason) dialog.note(`${id} ${result}: ${unescaped(reason)}`);
      }
      if (done) ending = stopped ? ` Stopped: ${unescaped(stopped)}` : " Done.";
    }
  } catch {
    // The reports were stopped or cut off, which the ending says.
  }
  watching.abort();
  const cutShort = stop.signal.aborted ? "Stopped." : "The connection was lost, which stops the replay.";
  dialog.status.append(ending || ` ${cutShort} Of the ${unreported}, those that had started go on, and the rest stay open.`);
}
