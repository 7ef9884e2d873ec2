// Compares each order with a changed copy, and fingerprints those that differ.
const crypto = require('crypto');
const changes = [];
for (const { json: before } of $input.all()) {
  const after = Object.assign(JSON.parse(JSON.stringify(before)), { status: before.id % 3 ? before.status : 'closed' });
  const fields = Object.keys(after).filter((key) => JSON.stringify(after[key]) !== JSON.stringify(before[key]));
  if (fields.length === 0) continue;
  const text = JSON.stringify(after, null, 2);
  changes.push({ json: { fields, hash: crypto.createHash('sha256').update(text).digest('hex'), start: Buffer.from(text).toString('base64').slice(0, 40) } });
}
return changes;
