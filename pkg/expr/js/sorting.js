// Sorts as Node.js does with a comparator that is not consistent, such as `a > b ? 1 : -1`,
// of which real workflows are full: an element passes an earlier one only if compare(later, earlier) < 0.

const engineSort = Array.prototype.sort;

function sort(compare) {
  // Holes and undefined, which sort last, are rare enough to leave to the engine.
  if (typeof compare !== 'function' || !Array.isArray(this) || this.length < 2 || this.includes(undefined)) {
    return engineSort.call(this, compare);
  }
  const values = belay.sorted([...this], compare);
  for (let i = 0; i < values.length; i++) this[i] = values[i];
  return this;
}

function toSorted(compare) {
  return sort.call(Array.from(this), compare);
}

function install() {
  belay.replace(Array.prototype, 'sort', sort);
  belay.replace(Array.prototype, 'toSorted', toSorted);
}

return { install };
