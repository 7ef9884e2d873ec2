// Gives the answer of js/collect.js from an expression, which saves a trip to n8n's task runner.
// Where the two could differ, it gives nothing, and the script runs.
(() => {
  try {
    // An expression that sees only copies of items may have lost what their values turn into as JSON.
    if ($input.first().json !== $input.first().json) return null;
    const { items } = (() => {
      COLLECT
    })()[0].json;
    // The Set node reads text as JSON. Given the objects, it would convert those that look like dates.
    return items.some((it) => it.json.error) ? null : JSON.stringify(items);
  } catch (error) {
    return null;
  }
})()
