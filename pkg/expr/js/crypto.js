// require('crypto'): hashes, HMACs, key derivation and random values.

const { Buffer } = belay.load('buffer');

function bytesOf(data, encoding) {
  if (typeof data === 'string') return Buffer.from(data, encoding);
  if (ArrayBuffer.isView(data)) return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return Buffer.from(data);
  throw new TypeError(`crypto needs a string or a buffer, not ${data === null ? 'null' : typeof data}`);
}

function encoded(bytes, encoding) {
  return Buffer.isEncoding(encoding) ? Buffer.from(bytes).toString(encoding) : Buffer.from(bytes);
}

// Digest is a hash, or with a key an HMAC.
class Digest {
  #algorithm;
  #key;
  #parts = [];

  constructor(algorithm, key) {
    this.#algorithm = algorithm;
    this.#key = key;
  }

  update(data, encoding) {
    const bytes = bytesOf(data, encoding);
    this.#parts.push(typeof data === 'string' ? bytes : Buffer.from(bytes));
    return this;
  }

  copy() {
    return new Digest(this.#algorithm, this.#key).update(Buffer.concat(this.#parts));
  }

  digest(encoding) {
    const message = this.#parts.length === 1 ? this.#parts[0] : Buffer.concat(this.#parts);
    return encoded(host.digest(this.#algorithm, message, this.#key), encoding);
  }
}

function fillRandom(target) {
  const bytes = bytesOf(target);
  for (let filled = 0; filled < bytes.length; ) {
    filled += Buffer.from(host.random(bytes.length - filled)).copy(bytes, filled);
  }
  return target;
}

function randomBytes(size, callback) {
  const bytes = fillRandom(Buffer.alloc(size));
  if (callback === undefined) return bytes;
  Promise.resolve().then(() => callback(null, bytes));
}

function randomInt(min, max) {
  if (max === undefined) return randomInt(0, min);
  if (!Number.isSafeInteger(min) || !Number.isSafeInteger(max) || max <= min) {
    throw new RangeError('randomInt needs two integers, the second greater than the first');
  }
  // With 128 bits for a range of at most 54, the bias of the remainder cannot be measured.
  return min + Number(BigInt(`0x${randomBytes(16).toString('hex')}`) % BigInt(max - min));
}

function randomUUID() {
  const bytes = randomBytes(16);
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function timingSafeEqual(first, second) {
  const [a, b] = [bytesOf(first), bytesOf(second)];
  if (a.length !== b.length) throw new RangeError('Input buffers must have the same byte length');
  return a.reduce((difference, byte, i) => difference | (byte ^ b[i]), 0) === 0;
}

const crypto = {
  createHash: (algorithm) => new Digest(algorithm),
  createHmac: (algorithm, key) => new Digest(algorithm, bytesOf(key)),
  hash: (algorithm, data, encoding = 'hex') => new Digest(algorithm).update(data).digest(encoding),
  getHashes: () => host.hashes(),
  pbkdf2Sync: (password, salt, rounds, size, algorithm) => encoded(host.pbkdf2(bytesOf(password), bytesOf(salt), rounds, size, algorithm)),
  randomBytes,
  randomInt,
  randomUUID,
  randomFillSync: fillRandom,
  getRandomValues: fillRandom,
  timingSafeEqual,
};

const UNSUPPORTED = `createCipheriv createDecipheriv createSign createVerify sign verify createPrivateKey createPublicKey
  createSecretKey generateKeyPairSync publicEncrypt privateDecrypt createECDH createDiffieHellman scryptSync hkdfSync pbkdf2 scrypt`;

for (const name of UNSUPPORTED.split(/\s+/)) {
  crypto[name] ??= () => {
    throw new Error(`crypto.${name} is not supported`);
  };
}

return crypto;
