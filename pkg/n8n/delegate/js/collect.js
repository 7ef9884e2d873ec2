// Lists what the node gave: how many outputs it has, and then each item.
const MOST_OUTPUTS = 1000;
const several = $('Belay call').first().json.body.several;
const outputs = [];
while (outputs.length < MOST_OUTPUTS) {
  try {
    outputs.push((several ? $('Belay batch') : $(NODE)).all(outputs.length));
  } catch {
    break; // nothing else tells how many outputs there are
  }
}

// When a node fails as a whole, n8n passes its input on and leaves out the
// error output. Failing here keeps the execution, where Belay reads the cause.
if ((several || HAS_ERROR_OUTPUT) && outputs.length === 1 && outputs[0].length > 0) {
  throw new Error('The node failed as a whole');
}

const items = outputs.flatMap((items, output) =>
  items.map(({ json, binary, pairedItem, error }) => ({ json: { output, json, pairedItem, error }, binary })),
);
return [{ json: { outputs: outputs.length, workflow: $workflow.id, execution: $execution.id } }, ...items];
