// Copies a large list by way of JSON text.
const rows = (n) =>
  Array.from({ length: n }, (_, i) => ({ id: i, email: `User.${(i * 7919) % n}@Example.com`, total: (i * 31) % 997, day: `2026-03-${10 + (i % 18)}T10:00:00Z` }));

let data = rows(50000);
for (let i = 0; i < 3; i++) data = JSON.parse(JSON.stringify(data));
return [{ json: { answer: data.length } }];
