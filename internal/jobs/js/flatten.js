// Flattens nested orders into columns with snake-case names.
function flatten(value, prefix, into) {
  for (const [key, part] of Object.entries(value)) {
    const name = prefix + key.replace(/([A-Z])/g, '_$1').toLowerCase();
    if (part !== null && typeof part === 'object') flatten(part, `${name}_`, into);
    else into[name] = part;
  }
  return into;
}
return $input.all().map((item) => ({ json: flatten(item.json, '', {}) }));
