// this.helpers: files and HTTP calls. A call is made at once, so calls keep their program order on a repeat.

const variables = belay.load('variables');
const buffers = () => belay.load('buffer').Buffer;

function fileOf(index, property) {
  const file = typeof property === 'object' ? property : variables.input().at(index)?.binary?.[property];
  if (!file) throw new Error(`item ${index} has no binary data named "${property}"`);
  return file;
}

function bytesOf(file) {
  const origin = variables.originOf(file);
  return origin ? buffers().from(host.fileBytes(...origin)) : buffers().from(file.data, 'base64');
}

// A Buffer crosses to Go and back in its JSON form.
const revived = (body) => (body?.type === 'Buffer' && Array.isArray(body.data) ? buffers().from(body.data) : body);

// True from a call until the next job of the promise queue, before which no script can see that call's outcome.
let outcomeUnseen = false;

async function markUnseen() {
  outcomeUnseen = true;
  await undefined;
  outcomeUnseen = false;
}

function send(options, legacy) {
  if (typeof options !== 'object' || options === null) throw new TypeError('an HTTP call needs an object of options');
  if (options.body?.[Symbol.toStringTag] === 'URLSearchParams') {
    const headers = { 'content-type': 'application/x-www-form-urlencoded', ...options.headers };
    options = { ...options, headers, body: String(options.body) };
  }
  const alongside = outcomeUnseen;
  if (!alongside) markUnseen();
  const response = host.fetch(options, legacy, alongside);
  if (options.encoding !== 'arraybuffer' && options.encoding !== null) return response;
  if (response?.statusCode === undefined) return revived(response);
  return { ...response, body: revived(response.body) };
}

const asItem = (json) => (json?.json === undefined ? { json } : json);
const asItems = (data) => (Array.isArray(data) ? data : [data]).map(asItem);

const helpers = {
  httpRequest: async (options) => send(options, false),
  request: async (first, options) => send(typeof first === 'string' ? { ...options, uri: first } : first, true),

  assertBinaryData: async (index, property) => fileOf(index, property),
  getBinaryDataBuffer: async (index, property) => bytesOf(fileOf(index, property)),
  binaryToString: async (bytes, encoding) => buffers().from(bytes).toString(encoding),

  async prepareBinaryData(bytes, fileName, mimeType) {
    const buffer = buffers().from(bytes);
    return { ...host.describeFile(buffer, fileName, mimeType), data: buffer.toString('base64') };
  },

  async setBinaryDataBuffer(file, bytes) {
    const buffer = buffers().from(bytes);
    const { fileSize } = host.describeFile(buffer);
    return { ...file, data: buffer.toString('base64'), fileSize, bytes: buffer.length };
  },

  returnJsonArray: asItems,
  normalizeItems: asItems,
};

for (const name of ['httpRequestWithAuthentication', 'requestWithAuthentication', 'requestWithAuthenticationPaginated']) {
  helpers[name] = () => {
    throw new Error(`helpers.${name} is not available: use an HTTP Request node for calls with credentials`);
  };
}

return { helpers };
