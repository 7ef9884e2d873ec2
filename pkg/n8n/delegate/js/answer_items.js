// Gives what the last node gave in Belay, for the trigger to answer with.
const { status, body } = $input.first().json;
if (status >= 400) {
  throw new Error('The workflow failed in Belay');
}
const given = JSON.parse(Buffer.from(body, 'base64').toString());
return [given].flat().map((json) => ({ json }));
