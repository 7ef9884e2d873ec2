// Counts the words of all notes, without accents or common words.
const common = ['the', 'and', 'for', 'with', 'please', 'from', 'that', 'this', 'our', 'your'];
const counts = {};
for (const { json } of $input.all()) {
  const plain = json.note.toLowerCase().normalize('NFD').replace(/[\u0300-\u036f]/g, '').replace(/[^a-z0-9\s]/g, ' ');
  for (const word of plain.split(' ').filter((w) => w.length > 2 && !common.includes(w))) counts[word] = (counts[word] || 0) + 1;
}
return Object.entries(counts).sort(([, a], [, b]) => b - a).slice(0, 20).map(([word, count]) => ({ json: { word, count } }));
