// Puts all the items into one, with the content of their files.
const items = [];
for (const [index, { json, binary }] of $input.all().entries()) {
  const files = {};
  for (const [property, { id, data, ...described }] of Object.entries(binary ?? {})) {
    const content = await this.helpers.getBinaryDataBuffer(index, property);
    files[property] = { ...described, data: content.toString('base64') };
  }
  items.push({ json, binary: files });
}
// The key names these items, however often a forwarder sends them.
return [{ json: { key: `${$workflow.id}-${$execution.id}-${Date.now()}`, items } }];
