// Gives the answer that Belay composed, for a Respond to Webhook node to send.
const { status, headers, body } = $input.first().json;
const mimeType = headers.find(({ name }) => name === 'content-type')?.value ?? 'text/plain';
return [{ json: { status, headers }, binary: { data: { data: body, mimeType } } }];
