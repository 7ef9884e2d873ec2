// Sorts orders by name, by date and by a number.
const orders = $input.all().map((item) => item.json);
const ids = (sorted) => sorted.slice(0, 10).map((order) => order.id);
return [{ json: {
  byName: ids([...orders].sort((a, b) => a.customer.name.localeCompare(b.customer.name))),
  byDate: ids([...orders].sort((a, b) => new Date(b.created) - new Date(a.created))),
  bySize: ids([...orders].sort((a, b) => (a.lines[0].quantity < b.lines[0].quantity ? 1 : a.lines[0].quantity > b.lines[0].quantity ? -1 : 0))),
} }];
