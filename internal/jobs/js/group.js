// Adds up order lines by month and product.
const lines = $input.all().flatMap(({ json }) => json.lines.map((line) => ({ ...line, month: new Date(json.created).toISOString().slice(0, 7) })));
const groups = lines.reduce((all, line) => {
  const key = `${line.month}|${line.sku}`;
  all[key] ??= { month: line.month, sku: line.sku, revenue: 0, count: 0 };
  all[key].revenue += line.quantity * Number(line.price);
  all[key].count++;
  return all;
}, {});
return Object.keys(groups).sort().map((key) => ({ json: { ...groups[key], revenue: Math.round(groups[key].revenue * 100) / 100 } }));
