// Returns every order with fields added, as most Code nodes do.
return $input.all().map(({ json: order }) => {
  const [first, ...others] = order.customer.name.trim().split(/\s+/);
  const total = order.lines.reduce((sum, line) => sum + line.quantity * parseFloat(line.price), 0);
  return { json: { ...order, first, last: others.join(' ').toUpperCase(), total: total.toFixed(2), large: total > 500 } };
});
