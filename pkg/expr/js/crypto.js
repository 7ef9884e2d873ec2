// require('crypto'): hashes, HMACs, key derivation and random values. Ciphers and key pairs load when they are used.

const { Buffer } = belay.load('buffer');

class KeyObject {}

class SecretKey extends KeyObject {
  #bytes;

  constructor(bytes) {
    super();
    this.#bytes = Buffer.from(bytes);
    Object.defineProperties(this, { type: { value: 'secret' }, symmetricKeySize: { value: bytes.length } });
  }

  export({ format } = {}) {
    return format === 'jwk' ? { kty: 'oct', k: this.#bytes.toString('base64url') } : Buffer.from(this.#bytes);
  }
}

function bytesOf(data, encoding) {
  if (data instanceof SecretKey) return data.export();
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

function scryptSync(password, salt, size, { cost = 16384, blockSize = 8, parallelization = 1, N = cost, r = blockSize, p = parallelization } = {}) {
  return encoded(host.scrypt(bytesOf(password), bytesOf(salt), size, N, r, p));
}

const constants = {
  RSA_PKCS1_PADDING: 1,
  RSA_NO_PADDING: 3,
  RSA_PKCS1_OAEP_PADDING: 4,
  RSA_PKCS1_PSS_PADDING: 6,
  RSA_PSS_SALTLEN_DIGEST: -1,
  RSA_PSS_SALTLEN_MAX_SIGN: -2,
  RSA_PSS_SALTLEN_AUTO: -2,
};

const crypto = {
  constants,
  KeyObject,
  createSecretKey: (key, encoding) => new SecretKey(bytesOf(key, encoding)),
  createHash: (algorithm) => new Digest(algorithm),
  createHmac: (algorithm, key) => new Digest(algorithm, bytesOf(key)),
  hash: (algorithm, data, encoding = 'hex') => new Digest(algorithm).update(data).digest(encoding),
  getHashes: () => host.hashes(),
  pbkdf2Sync: (password, salt, rounds, size, algorithm) => encoded(host.pbkdf2(bytesOf(password), bytesOf(salt), rounds, size, algorithm)),
  scryptSync,
  hkdfSync: (algorithm, key, salt, info, size) => new Uint8Array(host.hkdf(algorithm, bytesOf(key), bytesOf(salt), bytesOf(info), size)).buffer,
  randomBytes,
  randomInt,
  randomUUID,
  randomFillSync: fillRandom,
  getRandomValues: fillRandom,
  timingSafeEqual,
};

const IN_OTHER_FILES = {
  ciphers: 'createCipheriv createDecipheriv getCiphers',
  keypairs: 'createPrivateKey createPublicKey generateKeyPairSync createSign createVerify sign verify publicEncrypt privateDecrypt',
};

for (const [library, names] of Object.entries(IN_OTHER_FILES)) {
  for (const name of names.split(' ')) crypto[name] = (...args) => belay.load(library)[name](...args);
}

// withCallback gives the form of a function that takes a callback last.
const withCallback = (compute) => (...args) => {
  if (typeof args.at(-1) !== 'function') return compute(...args);
  const callback = args.pop();
  Promise.resolve().then(() => compute(...args)).then((result) => callback(null, result), callback);
};

for (const name of ['pbkdf2', 'scrypt', 'hkdf']) crypto[name] = withCallback(crypto[`${name}Sync`]);
for (const name of ['sign', 'verify']) crypto[name] = withCallback(crypto[name]);

function refuse(name) {
  throw new Error(`crypto.${name} is not supported`);
}

for (const name of host.lacking()) Object.defineProperty(crypto, name, { get: () => refuse(name) });

return { exports: crypto, shared: { KeyObject, bytesOf, encoded, timingSafeEqual } };
