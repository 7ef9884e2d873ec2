// Reads, moves and writes dates with Luxon.
const rows = (n) =>
  Array.from({ length: n }, (_, i) => ({ id: i, email: `User.${(i * 7919) % n}@Example.com`, total: (i * 31) % 997, day: `2026-03-${10 + (i % 18)}T10:00:00Z` }));

const written = rows(10000).map((r) => DateTime.fromISO(r.day).setZone('Europe/Berlin').plus({ days: 3 }).toFormat('dd.MM.yyyy HH:mm'));
return [{ json: { answer: written.at(-1) } }];
