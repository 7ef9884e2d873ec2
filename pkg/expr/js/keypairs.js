// Key pairs, signatures and RSA encryption, for require('crypto').

const { Buffer } = belay.load('buffer');
const { KeyObject, bytesOf, encoded } = belay.load('crypto').shared;

const pems = new WeakMap();

class AsymmetricKey extends KeyObject {
  constructor(type, { pem, kind }) {
    super();
    Object.defineProperties(this, { type: { value: type }, asymmetricKeyType: { value: kind } });
    pems.set(this, pem);
  }

  export({ type, format, cipher } = {}) {
    if (cipher !== undefined) throw new Error('a key with a password is not supported');
    if (!['pem', 'der', 'jwk'].includes(format)) throw new TypeError('the format of a key is pem, der or jwk');
    const written = Buffer.from(host.write(pems.get(this), { type, format }));
    if (format === 'jwk') return JSON.parse(written.toString());
    return format === 'pem' ? written.toString() : written;
  }

  equals(other) {
    return pems.get(this) === pems.get(other);
  }
}

// optionsOf takes a key, or an object that holds one beside its options.
const optionsOf = (given) => (given?.key === undefined ? { key: given } : given);

function read(type, given) {
  const { key, format = 'pem', encoding } = optionsOf(given);
  if (pems.has(key)) return key.type === type ? key : read(type, pems.get(key));
  const source = format === 'jwk' ? JSON.stringify(key) : bytesOf(key, encoding);
  return new AsymmetricKey(type, host.read(format, source, type === 'public'));
}

// use calls a host function with a key and its options.
function use(call, type, given, ...args) {
  const { padding, saltLength, dsaEncoding, oaepHash } = optionsOf(given);
  return call(pems.get(read(type, given)), { padding, saltLength, dsaEncoding, oaepHash }, ...args);
}

const sign = (algorithm, data, key) => encoded(use(host.sign, 'private', key, algorithm, bytesOf(data)));
const verify = (algorithm, data, key, signature) => use(host.verify, 'public', key, algorithm, bytesOf(data), bytesOf(signature));

// Message is what createSign and createVerify give.
class Message {
  #algorithm;
  #parts = [];

  constructor(algorithm) {
    this.#algorithm = algorithm;
  }

  update(data, encoding) {
    this.#parts.push(Buffer.from(bytesOf(data, encoding)));
    return this;
  }

  write(data, encoding) {
    this.update(data, encoding);
    return true;
  }

  end(data, encoding) {
    return data === undefined ? this : this.update(data, encoding);
  }

  sign(key, encoding) {
    return encoded(sign(this.#algorithm, Buffer.concat(this.#parts), key), encoding);
  }

  verify(key, signature, encoding) {
    return verify(this.#algorithm, Buffer.concat(this.#parts), key, bytesOf(signature, encoding));
  }
}

function generateKeyPairSync(type, { publicKeyEncoding, privateKeyEncoding, ...options } = {}) {
  const privateKey = new AsymmetricKey('private', host.generate(type, options));
  const publicKey = read('public', privateKey);
  return {
    publicKey: publicKeyEncoding ? publicKey.export(publicKeyEncoding) : publicKey,
    privateKey: privateKeyEncoding ? privateKey.export(privateKeyEncoding) : privateKey,
  };
}

const withLabel = (call, type) => (key, data) => encoded(use(call, type, key, bytesOf(data), bytesOf(optionsOf(key).oaepLabel ?? '')));

return {
  createPrivateKey: (key) => read('private', key),
  createPublicKey: (key) => read('public', key),
  generateKeyPairSync,
  createSign: (algorithm) => new Message(algorithm),
  createVerify: (algorithm) => new Message(algorithm),
  sign,
  verify,
  publicEncrypt: withLabel(host.encrypt, 'public'),
  privateDecrypt: withLabel(host.decrypt, 'private'),
};
