// Symmetric ciphers, for require('crypto').

const { Buffer } = belay.load('buffer');
const { bytesOf, timingSafeEqual } = belay.load('crypto').shared;

const NOTHING = Buffer.alloc(0);

// incomplete counts the bytes at the end that make no whole character, or no whole group of base64.
function incomplete(bytes, encoding) {
  if (/^base64/i.test(encoding)) return bytes.length % 3;
  if (/16|ucs/i.test(encoding)) {
    const odd = bytes.length % 2;
    return (bytes[bytes.length - odd - 1] & 0xfc) === 0xd8 ? odd + 2 : odd;
  }
  for (let count = 1; /^utf/i.test(encoding) && count <= 3; count++) {
    const leadingOnes = Math.clz32(~(bytes[bytes.length - count] << 24));
    if (leadingOnes !== 1) return leadingOnes > count ? count : 0;
  }
  return 0;
}

// Blocks is the state of ECB or CBC.
class Blocks {
  padded = true;
  #rest = NOTHING;

  constructor(setup, size, decrypts) {
    Object.assign(this, { setup, size, decrypts });
  }

  #transform(input) {
    const { name, key, iv } = this.setup;
    const output = Buffer.from(host.blocks(name, key, iv, input, this.decrypts));
    if (iv.length > 0 && input.length > 0) this.setup.iv = Buffer.from((this.decrypts ? input : output).subarray(-this.size));
    return output;
  }

  update(data) {
    const input = Buffer.concat([this.#rest, data]);
    // The last block may be the padding.
    const kept = input.length % this.size || (this.decrypts && this.padded ? Math.min(this.size, input.length) : 0);
    this.#rest = input.subarray(input.length - kept);
    return this.#transform(input.subarray(0, input.length - kept));
  }

  final() {
    if (!this.padded) return this.#transform(this.#rest);
    if (!this.decrypts) {
      const count = this.size - this.#rest.length;
      return this.#transform(Buffer.concat([this.#rest, Buffer.alloc(count, count)]));
    }
    const block = this.#transform(this.#rest);
    const count = block.at(-1);
    if (!(count >= 1 && count <= this.size && block.subarray(-count).every((byte) => byte === count))) {
      throw new Error('bad decrypt: the key is wrong, or the data was changed');
    }
    return block.subarray(0, this.size - count);
  }
}

// Stream is the state of a mode that has a key stream.
class Stream {
  // These are kept for the tag.
  plain = [];
  extra = [];
  #offset = 0;
  #keyStream = NOTHING;

  constructor(setup, decrypts, authenticates) {
    Object.assign(this, { setup, decrypts, authenticates });
  }

  update(data) {
    const output = Buffer.from(this.#transform(data));
    this.#offset += data.length;
    if (this.authenticates) this.plain.push(Buffer.from(this.decrypts ? output : data));
    return output;
  }

  #transform(data) {
    const { name, key, iv } = this.setup;
    if (this.#offset === 0) return host.stream(name, key, iv, data);
    const end = this.#offset + data.length;
    // It doubles, so that many small updates cost no more than one large one.
    if (end > this.#keyStream.length) this.#keyStream = Buffer.from(host.stream(name, key, iv, Buffer.alloc(Math.max(end, 2 * this.#offset))));
    return host.xor(data, this.#keyStream.subarray(this.#offset, end));
  }

  final() {
    return NOTHING;
  }

  tag(length) {
    const { name, key, iv } = this.setup;
    return Buffer.from(host.tag(name, key, iv, Buffer.concat(this.plain), Buffer.concat(this.extra))).subarray(0, length);
  }
}

function checkTagLength(length) {
  if (![4, 8, 12, 13, 14, 15, 16].includes(length)) throw new TypeError(`an authentication tag cannot have ${length} bytes`);
  return length;
}

class Cipher {
  #state;
  #tagLength;
  #tag;
  #ended = false;
  #unwritten = NOTHING;

  constructor(decrypts, name, key, iv, { authTagLength } = {}) {
    const setup = { name, key: Buffer.from(bytesOf(key)), iv: iv === null ? NOTHING : Buffer.from(bytesOf(iv)) };
    const { blockSize, authenticates } = host.describe(name, setup.key, setup.iv);
    this.#state = blockSize > 0 ? new Blocks(setup, blockSize, decrypts) : new Stream(setup, decrypts, authenticates);
    if (authenticates && authTagLength !== undefined) this.#tagLength = checkTagLength(authTagLength);
  }

  #expect(allowed, method) {
    if (!allowed) throw new Error(`this cipher is in no state for ${method}()`);
  }

  #written(bytes, encoding) {
    if (encoding === undefined || encoding === null || encoding === 'buffer') return bytes;
    const whole = this.#unwritten.length > 0 ? Buffer.concat([this.#unwritten, bytes]) : bytes;
    const end = whole.length - (this.#ended ? 0 : incomplete(whole, encoding));
    this.#unwritten = whole.subarray(end);
    return whole.toString(encoding, 0, end);
  }

  update(data, inputEncoding, outputEncoding) {
    this.#expect(!this.#ended, 'update');
    return this.#written(this.#state.update(bytesOf(data, inputEncoding)), outputEncoding);
  }

  final(outputEncoding) {
    this.#expect(!this.#ended, 'final');
    this.#ended = true;
    const state = this.#state;
    if (state.authenticates && state.decrypts && !(this.#tag && timingSafeEqual(this.#tag, state.tag(this.#tag.length)))) {
      throw new Error('unable to authenticate data: the key or the tag is wrong, or the data was changed');
    }
    return this.#written(state.final(), outputEncoding);
  }

  setAutoPadding(padded = true) {
    this.#state.padded = Boolean(padded);
    return this;
  }

  setAAD(data, options) {
    this.#expect(this.#state.authenticates && this.#state.plain.length === 0 && !this.#ended, 'setAAD');
    this.#state.extra.push(Buffer.from(bytesOf(data, options?.encoding)));
    return this;
  }

  setAuthTag(tag, encoding) {
    this.#expect(this.#state.authenticates && this.#state.decrypts && !this.#ended, 'setAuthTag');
    const bytes = Buffer.from(bytesOf(tag, encoding));
    if (checkTagLength(bytes.length) !== (this.#tagLength ?? bytes.length)) throw new TypeError(`the authentication tag must have ${this.#tagLength} bytes`);
    this.#tag = bytes;
    return this;
  }

  getAuthTag() {
    this.#expect(this.#state.authenticates && !this.#state.decrypts && this.#ended, 'getAuthTag');
    return this.#state.tag(this.#tagLength);
  }
}

return {
  createCipheriv: (...args) => new Cipher(false, ...args),
  createDecipheriv: (...args) => new Cipher(true, ...args),
  getCiphers: () => host.names(),
};
