// Reads CSV text, adds it up by key, and ranks the sums.
const rows = (n) =>
  Array.from({ length: n }, (_, i) => ({ id: i, email: `User.${(i * 7919) % n}@Example.com`, total: (i * 31) % 997, day: `2026-03-${10 + (i % 18)}T10:00:00Z` }));

const text = rows(50000).map((r) => Object.values(r).join(',')).join('\n');
const sums = {};
for (const line of text.split('\n')) {
  const [, email, total] = line.split(',');
  sums[email] = (sums[email] ?? 0) + Number(total);
}
return [{ json: { answer: Object.entries(sums).sort((a, b) => b[1] - a[1] || a[0].localeCompare(b[0]))[0][0] } }];
