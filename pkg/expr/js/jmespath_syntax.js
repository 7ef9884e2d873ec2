// Parses a JMESPath expression (https://jmespath.org/specification.html) into a tree of [kind, ...operands].

const TOKEN = new RegExp(
  [
    String.raw`(?<name>[A-Za-z_]\w*)`,
    String.raw`(?<number>-?\d+)`,
    String.raw`(?<quoted>"(?:[^"\\]|\\.)*")`,
    String.raw`'(?<raw>(?:[^'\\]|\\.)*)'`,
    '`(?<json>(?:[^`\\\\]|\\\\.)*)`',
    String.raw`(?<mark>\[[\]?]|\|\||&&|[<>=!]=|[.*,:@&|!<>()[\]{}])`,
    String.raw`\s+`,
  ].join('|'),
  'sy',
);

// How tightly each token binds to what stands on its left.
const POWER = { '|': 1, '||': 2, '&&': 3, '==': 5, '!=': 5, '<': 5, '<=': 5, '>': 5, '>=': 5, '[]': 9, '*': 20, '[?': 21, '.': 40, '!': 45, '{': 50, '[': 55, '(': 60 };
const ENDS_PROJECTION = 10;
const CURRENT = ['current'];

// Text between backticks that is not JSON is a string, as in the first edition of the language.
function jsonLiteral(text) {
  const source = text.replaceAll('\\`', '`').trimStart();
  try {
    return JSON.parse(source);
  } catch {
    return JSON.parse(`"${source}"`);
  }
}

function tokenize(source) {
  const tokens = [];
  TOKEN.lastIndex = 0;
  while (TOKEN.lastIndex < source.length) {
    const at = TOKEN.lastIndex;
    const found = TOKEN.exec(source)?.groups;
    if (!found) throw new SyntaxError(`the JMESPath expression cannot be read from character ${at + 1}`);
    if (found.name) tokens.push({ type: 'name', value: found.name });
    else if (found.quoted) tokens.push({ type: 'name', value: JSON.parse(found.quoted) });
    else if (found.number) tokens.push({ type: 'number', value: Number(found.number) });
    else if (found.raw !== undefined) tokens.push({ type: 'literal', value: found.raw.replaceAll("\\'", "'") });
    else if (found.json !== undefined) tokens.push({ type: 'literal', value: jsonLiteral(found.json) });
    else if (found.mark) tokens.push({ type: found.mark });
  }
  return tokens;
}

class Parser {
  constructor(source) {
    this.tokens = tokenize(source);
    this.at = 0;
  }

  peek(ahead = 0) {
    return this.tokens[this.at + ahead]?.type ?? 'the end';
  }

  accept(type) {
    return this.peek() === type ? this.tokens[this.at++] : undefined;
  }

  expect(type) {
    return this.accept(type) ?? this.fail();
  }

  fail() {
    throw new SyntaxError(`the JMESPath expression has ${this.peek()} in a wrong place`);
  }

  expression(power = 0) {
    let left = this.start();
    while (power < POWER[this.peek()]) left = this.continuation(left);
    return left;
  }

  start() {
    if (this.peek() === 'name') return ['field', this.expect('name').value];
    if (this.peek() === 'literal') return ['literal', this.expect('literal').value];
    if (this.accept('@')) return CURRENT;
    if (this.accept('!')) return ['not', this.expression(POWER['!'])];
    if (this.accept('&')) return ['reference', this.expression()];
    if (this.accept('*')) return this.projection(['values', CURRENT], '*');
    if (this.accept('{')) return ['object', this.listUntil('}', () => this.entry())];
    if (this.accept('(')) return this.closedBy(')');
    const indexes = this.peek(1) === 'number' || this.peek(1) === ':' || (this.peek(1) === '*' && this.peek(2) === ']');
    if (!indexes && this.accept('[')) return this.list();
    return this.peek().startsWith('[') ? this.continuation(CURRENT) : this.fail();
  }

  continuation(left) {
    const type = this.peek();
    if (type === '*' || type === '!' || type === '{') this.fail();
    this.at++;
    switch (type) {
      case '.':
        return this.accept('*') ? this.projection(['values', left], '.') : ['step', left, this.afterDot(POWER['.'])];
      case '[]':
        return this.projection(['flatten', left], '[]');
      case '[?':
        return this.projection(['filter', left, this.closedBy(']')], '[?');
      case '[':
        return this.brackets(left);
      case '(':
        return left[0] === 'field' ? ['call', left[1], this.accept(')') ? [] : this.listUntil(')', () => this.expression())] : this.fail();
      default:
        return [type, left, this.expression(POWER[type])];
    }
  }

  closedBy(closer) {
    const inner = this.expression();
    this.expect(closer);
    return inner;
  }

  listUntil(closer, read) {
    const elements = [read()];
    while (this.accept(',')) elements.push(read());
    this.expect(closer);
    return elements;
  }

  list() {
    return ['list', this.listUntil(']', () => this.expression())];
  }

  entry() {
    const key = this.expect('name').value;
    this.expect(':');
    return [key, this.expression()];
  }

  afterDot(power) {
    if (this.accept('[')) return this.list();
    if (this.peek() === '{') return this.start();
    return this.peek() === 'name' || this.peek() === '*' ? this.expression(power) : this.fail();
  }

  brackets(left) {
    if (this.accept('*')) {
      this.expect(']');
      return this.projection(left, '*');
    }
    const bounds = [this.accept('number')?.value];
    while (bounds.length < 3 && this.accept(':')) bounds.push(this.accept('number')?.value);
    this.expect(']');
    if (bounds.length > 1) return this.projection(['slice', left, ...bounds], '*');
    return bounds[0] === undefined ? this.fail() : ['index', left, bounds[0]];
  }

  // projection applies what follows to each element of source, until something binds less tightly than the operator.
  projection(source, operator) {
    if (!(POWER[this.peek()] >= ENDS_PROJECTION)) return ['project', source, CURRENT];
    if (this.accept('.')) return ['project', source, this.afterDot(POWER[operator])];
    return this.peek().startsWith('[') ? ['project', source, this.expression(POWER[operator])] : this.fail();
  }
}

function parse(source) {
  const parser = new Parser(source);
  const tree = parser.expression();
  return parser.peek() === 'the end' ? tree : parser.fail();
}

return { parse };
