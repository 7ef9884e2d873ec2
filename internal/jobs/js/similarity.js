// Counts near matches by edit distance, which is all loops and arithmetic.
const rows = (n) =>
  Array.from({ length: n }, (_, i) => ({ id: i, email: `User.${(i * 7919) % n}@Example.com`, total: (i * 31) % 997, day: `2026-03-${10 + (i % 18)}T10:00:00Z` }));

const distance = (a, b) => {
  let row = [...Array(b.length + 1).keys()];
  for (let i = 1; i <= a.length; i++) {
    const next = [i];
    for (let j = 1; j <= b.length; j++) next[j] = Math.min(row[j] + 1, next[j - 1] + 1, row[j - 1] + (a[i - 1] !== b[j - 1]));
    row = next;
  }
  return row[b.length];
};
const all = rows(150);
return [{ json: { answer: all.reduce((sum, x) => sum + all.filter((y) => distance(x.email, y.email) < 2).length, 0) } }];
