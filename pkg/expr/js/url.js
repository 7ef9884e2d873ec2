// URL and URLSearchParams.

function encode(text) {
  const escaped = encodeURIComponent(text.toWellFormed()).replaceAll('%20', '+');
  return escaped.replace(/[!'()~]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

function decode(text) {
  const fromHex = (run) => belay.load('buffer').Buffer.from(run.replaceAll('%', ''), 'hex').toString();
  return text.replaceAll('+', ' ').replace(/(%[0-9a-f]{2})+/gi, fromHex);
}

function parseQuery(query) {
  const fields = query.replace(/^\?/, '').split('&').filter(Boolean);
  return fields.map((field) => {
    const [name, ...value] = field.split('=');
    return [decode(name), decode(value.join('='))];
  });
}

// Ties a URL's parameters to it: bind(parameters, query, onChange).
let bind;

class URLSearchParams {
  #pairs;
  #onChange;

  static {
    bind = (parameters, query, onChange) => {
      parameters.#pairs = parseQuery(query);
      parameters.#onChange = onChange;
    };
  }

  constructor(source) {
    if (typeof source !== 'object' || source === null) {
      this.#pairs = parseQuery(String(source ?? ''));
      return;
    }
    const pairs = Symbol.iterator in source ? [...source] : Object.entries(source);
    this.#pairs = pairs.map(([name, value]) => [String(name), String(value)]);
  }

  get size() {
    return this.#pairs.length;
  }

  get [Symbol.toStringTag]() {
    return 'URLSearchParams';
  }

  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  getAll(name) {
    return this.#pairs.filter((pair) => pair[0] === String(name)).map((pair) => pair[1]);
  }

  has(name, value) {
    return this.getAll(name).some((held) => value === undefined || held === String(value));
  }

  append(name, value) {
    this.#pairs.push([String(name), String(value)]);
    this.#onChange?.();
  }

  set(name, value) {
    const first = this.#pairs.find((pair) => pair[0] === String(name));
    if (first === undefined) return this.append(name, value);
    first[1] = String(value);
    this.#pairs = this.#pairs.filter((pair) => pair === first || pair[0] !== first[0]);
    this.#onChange?.();
  }

  delete(name, value) {
    this.#pairs = this.#pairs.filter((pair) => pair[0] !== String(name) || (value !== undefined && pair[1] !== String(value)));
    this.#onChange?.();
  }

  sort() {
    this.#pairs.sort((a, b) => (a[0] < b[0] ? -1 : Number(a[0] > b[0])));
    this.#onChange?.();
  }

  forEach(callback, self) {
    for (const [name, value] of this) callback.call(self, value, name, this);
  }

  keys() {
    return this.#pairs.map((pair) => pair[0]).values();
  }

  values() {
    return this.#pairs.map((pair) => pair[1]).values();
  }

  entries() {
    return this.#pairs.map((pair) => [...pair]).values();
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString() {
    return this.#pairs.map(([name, value]) => `${encode(name)}=${encode(value)}`).join('&');
  }
}

const partsOf = (address, base) => host.parse(String(address), base === undefined ? undefined : String(base));

function validPartsOf(address, base) {
  const parts = partsOf(address, base);
  if (parts === undefined) throw Object.assign(new TypeError('Invalid URL'), { code: 'ERR_INVALID_URL', input: String(address) });
  return parts;
}

class URL {
  #parts;
  #parameters = new URLSearchParams();

  static {
    for (const name of ['href', 'protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search', 'hash']) {
      Object.defineProperty(this.prototype, name, {
        get() {
          return this.#parts[name];
        },
        set(value) {
          this.#become(name === 'href' ? validPartsOf(value) : host.change(this.href, name, String(value)));
        },
      });
    }
  }

  static canParse(address, base) {
    return partsOf(address, base) !== undefined;
  }

  static parse(address, base) {
    return URL.canParse(address, base) ? new URL(address, base) : null;
  }

  constructor(address, base) {
    this.#become(validPartsOf(address, base));
  }

  #become(parts) {
    this.#parts = parts;
    bind(this.#parameters, parts.search, () => {
      this.#parts = host.change(this.href, 'search', String(this.#parameters));
    });
  }

  get origin() {
    return this.#parts.origin;
  }

  get searchParams() {
    return this.#parameters;
  }

  toString() {
    return this.href;
  }

  toJSON() {
    return this.href;
  }
}

return { URL, URLSearchParams };
