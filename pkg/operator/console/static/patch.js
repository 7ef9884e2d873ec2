// Makes an element equal to a fresh copy by changing only what differs. What stays keeps its scroll, focus and selection.

const kindOf = (node) => node.nodeName + "#" + (node.id ?? "");

function patchAttributes(element, fresh) {
  for (const name of element.getAttributeNames()) {
    const setByReader = name === "open";
    if (!fresh.hasAttribute(name) && !setByReader) element.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
}

// pair gives each fresh child the present one of its name and id, in order, and removes those that are left over.
function pair(element, fresh) {
  const unpaired = Map.groupBy(element.childNodes, kindOf);
  const pairs = [...fresh.childNodes].map((child) => [unpaired.get(kindOf(child))?.shift(), child]);
  for (const gone of [...unpaired.values()].flat()) gone.remove();
  return pairs;
}

// Moving an element would reset it, so the texts between elements make way for it.
function arrange(element, children) {
  let place = element.firstChild;
  for (const child of children) {
    while (child instanceof Element && child.parentNode === element && place instanceof CharacterData) {
      const text = place;
      place = text.nextSibling;
      text.remove();
    }
    if (child === place) place = place.nextSibling;
    else element.insertBefore(child, place);
  }
}

export function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node instanceof CharacterData) {
    node.data = fresh.data;
    return;
  }
  patchAttributes(node, fresh);
  const pairs = pair(node, fresh);
  arrange(node, pairs.map(([kept, child]) => kept ?? child));
  for (const [kept, child] of pairs) {
    if (kept) patch(kept, child);
  }
}
