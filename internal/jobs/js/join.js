// Gives some orders their customer's other orders, with filter and indexOf.
const orders = $input.all();
const cities = orders.map((item) => item.json.customer.city).filter((city, i, all) => all.indexOf(city) === i);
return orders.slice(0, 200).map((item) => ({ json: {
  id: item.json.id,
  city: cities.indexOf(item.json.customer.city),
  others: orders.filter((other) => other.json.customer.email === item.json.customer.email && other.json.id !== item.json.id).map((other) => other.json.id),
} }));
