// RegExp.$1 and its kin. Noting every match slows regular expressions down, so only code that may read them does.

const { exec } = RegExp.prototype;
let last = Object.assign([''], { input: '', index: 0 });
let watchedCode = '';
// Whether a pattern's matches count, by its literal. Those that the libraries make on the way do not.
const counted = new Map();

function counts(pattern) {
  const literal = `/${pattern.source}/`;
  if (!counted.has(literal)) counted.set(literal, watchedCode.includes(literal) || !host.inLibraries(literal));
  return counted.get(literal);
}

function notingExec(text) {
  const match = exec.call(this, text);
  // The caller may change the array that it gets.
  if (match !== null && counts(this)) last = Object.assign(match.slice(), { input: match.input, index: match.index });
  return match;
}

const readers = [
  [['input', '$_'], () => last.input],
  [['lastMatch', '$&'], () => last[0]],
  [['lastParen', '$+'], () => last.slice(1).at(-1) ?? ''],
  [['leftContext', '$`'], () => last.input.slice(0, last.index)],
  [['rightContext', "$'"], () => last.input.slice(last.index + last[0].length)],
  ...Array.from({ length: 9 }, (_, i) => [[`$${i + 1}`], () => last[i + 1] ?? '']),
];

function watch(code) {
  if (code !== watchedCode) counted.clear();
  watchedCode = code;
  if (RegExp.prototype.exec === notingExec) return;
  belay.replace(RegExp.prototype, 'exec', notingExec);
  for (const [names, get] of readers) {
    for (const name of names) Object.defineProperty(RegExp, name, { get, set() {}, configurable: true });
  }
}

return { 'RegExp.watchMatches': watch };
