// Fills an HTML template, with amounts and dates in the reader's format.
const template = '<tr><td>{{name}}</td><td>{{date}}</td><td align="right">{{amount}}</td><td>{{note}}</td></tr>';
const escape = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
const euros = new Intl.NumberFormat('de-DE', { style: 'currency', currency: 'EUR' });
let html = '<table>';
for (const { json } of $input.all()) {
  const fields = { name: json.customer.name, note: json.note, amount: euros.format(json.lines[0].price), date: new Date(json.created).toLocaleDateString('en-GB') };
  html += template.replace(/\{\{(\w+)\}\}/g, (_, name) => escape(fields[name]));
}
return [{ json: { length: html.length, end: html.slice(-400) } }];
