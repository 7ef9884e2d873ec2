// Sorts as Node.js does with a comparator that is not consistent, such as `a > b ? 1 : -1`,
// of which real workflows are full: an element passes an earlier one only if compare(later, earlier) < 0.

const engineSort = Array.prototype.sort;
// Up to this length, a range is sorted by insertion.
const SHORT = 63;

// leadingRun returns the end of the ordered run at the start of a range, turning a descending one round.
function leadingRun(values, start, end, compare) {
  const descending = compare(values[start + 1], values[start]) < 0;
  let next = start + 2;
  while (next < end && compare(values[next], values[next - 1]) < 0 === descending) next++;
  for (let low = start, high = next - 1; descending && low < high; low++, high--) {
    const moved = values[low];
    values[low] = values[high];
    values[high] = moved;
  }
  return next;
}

function insertionSort(values, start, end, compare) {
  for (let next = leadingRun(values, start, end, compare); next < end; next++) {
    const value = values[next];
    let low = start;
    for (let high = next; low < high; ) {
      const middle = (low + high) >>> 1;
      if (compare(value, values[middle]) < 0) high = middle;
      else low = middle + 1;
    }
    values.copyWithin(low + 1, low, next);
    values[low] = value;
  }
}

function mergeSort(values, start, end, compare) {
  if (end - start <= SHORT) return insertionSort(values, start, end, compare);
  const middle = (start + end) >>> 1;
  mergeSort(values, start, middle, compare);
  mergeSort(values, middle, end, compare);
  const left = values.slice(start, middle);
  for (let taken = 0, right = middle, to = start; to < right; to++) {
    values[to] = right < end && compare(values[right], left[taken]) < 0 ? values[right++] : left[taken++];
  }
}

function sort(compare) {
  // Holes and undefined, which sort last, are rare enough to leave to the engine.
  if (typeof compare !== 'function' || !Array.isArray(this) || this.length < 2 || this.includes(undefined)) {
    return engineSort.call(this, compare);
  }
  const values = [...this];
  mergeSort(values, 0, values.length, compare);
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
