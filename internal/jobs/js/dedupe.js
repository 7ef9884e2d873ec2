// Keeps the newest order of each customer, and collects the tags.
const newest = new Map();
const tags = new Set();
for (const item of $input.all()) {
  const key = item.json.customer.email.trim().toLowerCase();
  const known = newest.get(key);
  if (!known || new Date(item.json.created) > new Date(known.json.created)) newest.set(key, item);
  item.json.tags.forEach((tag) => tags.add(tag));
}
return [...newest.values()].map(({ json }) => ({ json: { id: json.id, email: json.customer.email, tags: tags.size } }));
