// Node.js's Buffer, and the web's text codecs.

const ENCODINGS = /^(utf-?8|base64(url)?|hex|latin1|binary|ascii|utf-?16le|ucs-?2)$/i;

const plain = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
const asBytes = (value, encoding) => (typeof value === 'number' ? [value & 255] : Buffer.from(value, encoding));

class Buffer extends Uint8Array {
  constructor(source, ...rest) {
    if (typeof source === 'string') super(host.toBytes(source, rest[0]));
    else super(source, ...rest);
  }

  static from(source, ...rest) {
    if (typeof source !== 'string' && (typeof source !== 'object' || source === null)) {
      throw new TypeError(`Buffer.from needs a string, an array or a buffer, not ${source === null ? 'null' : typeof source}`);
    }
    if (source.type === 'Buffer' && Array.isArray(source.data)) return new Buffer(source.data);
    if (source.length === undefined && !(source instanceof ArrayBuffer)) {
      throw new TypeError('Buffer.from needs a string, an array or a buffer, not an object');
    }
    return new Buffer(source, ...rest);
  }

  static alloc(size, fill, encoding) {
    const buffer = new Buffer(size);
    return fill === undefined ? buffer : buffer.fill(fill, 0, size, encoding);
  }

  static allocUnsafe(size) {
    return new Buffer(size);
  }

  static isBuffer(value) {
    return value instanceof Buffer;
  }

  static isEncoding(name) {
    return ENCODINGS.test(name);
  }

  static byteLength(value, encoding) {
    return (typeof value === 'string' ? host.toBytes(value, encoding) : value).byteLength;
  }

  static concat(parts, length = parts.reduce((sum, part) => sum + part.length, 0)) {
    const whole = new Buffer(length);
    let offset = 0;
    for (const part of parts) offset += Buffer.prototype.copy.call(part, whole, offset);
    return whole;
  }

  static compare(a, b) {
    for (let i = 0; i < a.length && i < b.length; i++) {
      if (a[i] !== b[i]) return Math.sign(a[i] - b[i]);
    }
    return Math.sign(a.length - b.length);
  }

  toString(encoding, start, end) {
    return host.toText(this.subarray(start, end), encoding);
  }

  toJSON() {
    return { type: 'Buffer', data: Array.from(this) };
  }

  slice(start, end) {
    return this.subarray(start, end);
  }

  equals(other) {
    return Buffer.compare(this, other) === 0;
  }

  compare(other) {
    return Buffer.compare(this, other);
  }

  copy(target, offset = 0, start = 0, end = this.length) {
    const part = this.subarray(start, Math.min(end, start + target.length - offset));
    target.set(part, offset);
    return part.length;
  }

  // write takes text, then perhaps an offset and a length, then perhaps an encoding.
  write(text, ...rest) {
    const encoding = typeof rest.at(-1) === 'string' ? rest.pop() : undefined;
    return Buffer.from(text, encoding).copy(this, rest[0], 0, rest[1]);
  }

  fill(value, start = 0, end = this.length, encoding = undefined) {
    if (typeof start === 'string') return this.fill(value, 0, this.length, start);
    const pattern = asBytes(value, encoding);
    if (pattern.length <= 1) return super.fill(pattern[0] ?? 0, start, end);
    for (let i = start; i < end; i++) this[i] = pattern[(i - start) % pattern.length];
    return this;
  }

  indexOf(value, from = 0, encoding = undefined) {
    if (typeof from === 'string') return this.indexOf(value, 0, from);
    const wanted = asBytes(value, encoding);
    if (wanted.length === 0) return Math.min(from, this.length);
    let at = super.indexOf(wanted[0], from);
    while (at >= 0 && !wanted.every((byte, i) => this[at + i] === byte)) at = super.indexOf(wanted[0], at + 1);
    return at;
  }

  lastIndexOf(value, from = this.length, encoding = undefined) {
    const wanted = asBytes(value, encoding);
    let at = super.lastIndexOf(wanted[0], from);
    while (at >= 0 && !wanted.every((byte, i) => this[at + i] === byte)) at = at > 0 ? super.lastIndexOf(wanted[0], at - 1) : -1;
    return at;
  }

  includes(value, from, encoding) {
    return this.indexOf(value, from, encoding) >= 0;
  }
}

// The methods that read and write numbers, such as readUInt32BE, each on its DataView counterpart.
function defineNumber(name, type, littleEndian) {
  const view = (buffer) => new DataView(buffer.buffer, buffer.byteOffset, buffer.byteLength);
  const size = globalThis[`${type}Array`].BYTES_PER_ELEMENT;
  function read(offset = 0) {
    return view(this)[`get${type}`](offset, littleEndian);
  }
  function write(value, offset = 0) {
    view(this)[`set${type}`](offset, value, littleEndian);
    return offset + size;
  }
  for (const spelling of [name, name.replace('UInt', 'Uint')]) {
    belay.replace(Buffer.prototype, `read${spelling}`, read);
    belay.replace(Buffer.prototype, `write${spelling}`, write);
  }
}

defineNumber('Int8', 'Int8');
defineNumber('UInt8', 'Uint8');
for (const name of ['Int16', 'UInt16', 'Int32', 'UInt32', 'BigInt64', 'BigUInt64', 'Float', 'Double']) {
  const type = { Float: 'Float32', Double: 'Float64' }[name] ?? name.replace('UInt', 'Uint');
  defineNumber(`${name}LE`, type, true);
  defineNumber(`${name}BE`, type, false);
}

class TextEncoder {
  encoding = 'utf-8';

  encode(text = '') {
    return new Uint8Array(host.toBytes(String(text)));
  }
}

class TextDecoder {
  constructor(label = 'utf-8', { fatal = false, ignoreBOM = false } = {}) {
    Object.assign(this, { encoding: label.toLowerCase(), fatal, ignoreBOM });
    this.decode();
  }

  decode(source = new ArrayBuffer(0)) {
    const bytes = ArrayBuffer.isView(source) ? plain(source) : new Uint8Array(source);
    const text = host.decodeCharset(bytes, this.encoding);
    if (this.fatal && /^utf-?8$/.test(this.encoding) && !Buffer.from(text).equals(bytes)) {
      throw new TypeError('the data is not valid UTF-8');
    }
    return !this.ignoreBOM && text.startsWith('\uFEFF') ? text.slice(1) : text;
  }
}

function invalidCharacter() {
  return Object.assign(new Error('Invalid character'), { name: 'InvalidCharacterError' });
}

function btoa(value) {
  const text = String(value);
  if (/[^\0-\xff]/.test(text)) throw invalidCharacter();
  return Buffer.from(text, 'latin1').toString('base64');
}

function atob(value) {
  const digits = String(value).replace(/[ \t\n\f\r]/g, '').replace(/==?$/, '');
  if (/[^A-Za-z0-9+/]/.test(digits) || digits.length % 4 === 1) throw invalidCharacter();
  return Buffer.from(digits, 'base64').toString('latin1');
}

return { Buffer, TextEncoder, TextDecoder, atob, btoa };
