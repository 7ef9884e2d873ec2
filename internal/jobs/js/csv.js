// Writes CSV with quoting, and reads it back a character at a time.
const quote = (value) => (/[",\n]/.test(String(value)) ? `"${String(value).replace(/"/g, '""')}"` : value);
const text = $input.all().map(({ json }) => [json.id, json.customer.name, json.customer.city, json.note].map(quote).join(',')).join('\n');
const table = [[]];
let field = '';
let quoted = false;
for (let i = 0; i < text.length; i++) {
  const char = text[i];
  if (char === '"' && quoted && text[i + 1] === '"') field += text[i++];
  else if (char === '"') quoted = !quoted;
  else if (!quoted && (char === ',' || char === '\n')) {
    table[table.length - 1].push(field);
    field = '';
    if (char === '\n') table.push([]);
  } else field += char;
}
return [{ json: { rows: table.length, sample: table[1234] } }];
