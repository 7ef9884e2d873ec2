// Takes the links out of a page, and strips its tags.
const rows = (n) =>
  Array.from({ length: n }, (_, i) => ({ id: i, email: `User.${(i * 7919) % n}@Example.com`, total: (i * 31) % 997, day: `2026-03-${10 + (i % 18)}T10:00:00Z` }));

const page = rows(20000).map((r) => `<li class="row"><a href="/u/${r.id}">${r.email}</a> <b>${r.total}</b></li>`).join('\n');
const links = [...page.matchAll(/href="([^"]+)"[^>]*>([\w.]+@[\w.]+)</g)];
return [{ json: { answer: links.length + page.replace(/<[^>]*>/g, ' ').replace(/\s+/g, ' ').length } }];
