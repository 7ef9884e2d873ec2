// Finds the rows of one list in another, the quadratic way.
const rows = (n) =>
  Array.from({ length: n }, (_, i) => ({ id: i, email: `User.${(i * 7919) % n}@Example.com`, total: (i * 31) % 997, day: `2026-03-${10 + (i % 18)}T10:00:00Z` }));

const a = rows(3000);
const b = rows(3000);
return [{ json: { answer: a.filter((x) => b.find((y) => y.email.toLowerCase() === x.email.toLowerCase())).length } }];
