// Lists what the node gave: how many outputs it has, and then each item.
const MOST_OUTPUTS = 1000;
const several = $('Belay call').first().json.body.several;
let outputs = [];
while (outputs.length < MOST_OUTPUTS) {
  try {
    outputs.push((several ? $('Belay batch') : $(NODE)).all(outputs.length));
  } catch {
    break; // nothing else tells how many outputs there are
  }
}

// When a node fails as a whole, n8n passes its input on and leaves out the
// error output. Failing here keeps the execution, where Belay reads the cause.
if (!several && HAS_ERROR_OUTPUT && outputs.length === 1 && outputs[0].length > 0) {
  throw new Error('The node failed as a whole');
}

let passedOn = false;
if (several) {
  // This copy has no error output, so only n8n's record tells that from a node that means to pass its input on.
  const sent = $('Belay input batch').all();
  const areMarked = sent[0].index === 0;
  const isSent = (it, at) => (areMarked ? it.index === at : JSON.stringify(it.json) === JSON.stringify(sent[at].json));
  passedOn = outputs[0]?.length === sent.length && outputs[0].some(isSent);

  // Failures are set apart only now, after n8n has paired items with their origins by position.
  const tellsOfError = (key) => ['error', 'message', 'details'].includes(key);
  const hasFailed = ({ json, error }) => error || (json.error && Object.keys(json).every(tellsOfError));
  outputs = [...outputs.map((items) => items.filter((it) => !hasFailed(it))), outputs.flat().filter(hasFailed)];
}

const items = outputs.flatMap((items, output) =>
  items.map(({ json, binary, pairedItem, error }) => ({ json: { output, json, pairedItem, error }, binary })),
);
const all = [{ json: { outputs: outputs.length, passedOn, workflow: $workflow.id, execution: $execution.id } }, ...items];

// Only a node that is given items can read their files. Without any, the cost of js/pack.js is saved.
const hasFiles = items.some(({ binary }) => Object.keys(binary ?? {}).length > 0);
return hasFiles ? all : [{ json: { items: all } }];
