// Pans and zooms the canvas. Its size lies in the root's style, so that an update of the page leaves it alone.

const [leastScale, readableScale, mostScale] = [0.05, 0.9, 2];
const [leastHeight, mostHeight, scrollbar] = [220, 380, 12];
const zoomStep = 1.3;

const box = () => document.getElementById("drawing");
const drawing = () => box().firstElementChild;
const natural = () => drawing().viewBox.baseVal;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const setLength = (name, pixels) => document.documentElement.style.setProperty(name, pixels + "px");

let scale = 1;
// shown is the drawing and the node that the view was last set for.
let shown = {};

function middleOf(element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return { x: left + width / 2, y: top + height / 2 };
}

function setScale(wanted) {
  scale = clamp(wanted, leastScale, mostScale);
  setLength("--drawing-width", natural().width * scale);
}

// zoom keeps what lies under a point of the screen in its place.
function zoom(factor, at = middleOf(box())) {
  const before = drawing().getBoundingClientRect();
  setScale(scale * factor);
  const after = drawing().getBoundingClientRect();
  const growth = after.width / before.width;
  box().scrollBy(after.left + (at.x - before.left) * growth - at.x, after.top + (at.y - before.top) * growth - at.y);
}

const scaleToFit = (height) => Math.min((box().offsetWidth - scrollbar) / natural().width, (height - scrollbar) / natural().height, 1);

function reveal(node) {
  const [inner, outer] = [node.getBoundingClientRect(), box().getBoundingClientRect()];
  if (inner.left >= outer.left && inner.right <= outer.right && inner.top >= outer.top && inner.bottom <= outer.bottom) return;
  const [from, to] = [middleOf(box()), middleOf(node)];
  box().scrollBy(to.x - from.x, to.y - from.y);
}

const currentNode = () => box().querySelector(".node[aria-current]") ?? box().querySelector(".node");

function setView() {
  if (!box()) return;
  const frame = drawing().getAttribute("viewBox");
  const node = currentNode();
  if (!shown.frame || (frame !== shown.frame && !node.hasAttribute("aria-current"))) {
    setScale(Math.max(scaleToFit(mostHeight), readableScale));
    setLength("--drawing-height", clamp(natural().height * scale + scrollbar, leastHeight, mostHeight));
  }
  if (node.id !== shown.node) reveal(node);
  shown = { frame, node: node.id };
}

function listen(type, handle) {
  document.addEventListener(type, (event) => event.target.closest?.("#drawing") && handle(event), { passive: false });
}

document.addEventListener("click", ({ target }) => {
  const direction = target.dataset?.zoom;
  if (direction === "fit") setScale(scaleToFit(box().offsetHeight));
  else if (direction) zoom(direction === "in" ? zoomStep : 1 / zoomStep);
});

// A pinch on a touchpad comes as a wheel with Ctrl.
listen("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(Math.exp(-clamp(event.deltaY, -30, 30) / 100), { x: event.clientX, y: event.clientY });
});

// One finger scrolls the box by itself, and two zoom it.
let fingersApart = 0;
for (const type of ["touchstart", "touchmove"]) {
  listen(type, (event) => {
    if (event.touches.length !== 2) return;
    event.preventDefault();
    const [a, b] = event.touches;
    const apart = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    if (type === "touchmove" && fingersApart) zoom(apart / fingersApart, { x: (a.clientX + b.clientX) / 2, y: (a.clientY + b.clientY) / 2 });
    fingersApart = apart;
  });
}

listen("dragstart", (event) => event.preventDefault());

// A drag that begins on a node must not open it. With the pointer captured, the click goes to the box.
listen("pointerdown", (press) => {
  if (press.pointerType !== "mouse" || press.button !== 0 || (press.target === box() && isOnScrollbar(press))) return;
  const { scrollLeft, scrollTop } = box();
  const dragging = new AbortController();
  const pan = (move) => {
    const [across, down] = [move.clientX - press.clientX, move.clientY - press.clientY];
    if (Math.hypot(across, down) > 4) box().setPointerCapture(press.pointerId);
    box().scrollTo(scrollLeft - across, scrollTop - down);
  };
  document.addEventListener("pointermove", pan, { signal: dragging.signal });
  for (const end of ["pointerup", "pointercancel"]) document.addEventListener(end, () => dragging.abort(), { signal: dragging.signal });
});

const isOnScrollbar = (press) => press.offsetX >= box().clientWidth || press.offsetY >= box().clientHeight;

// Only a new width counts: a phone's height changes whenever its address bar slides away.
let windowWidth = innerWidth;
addEventListener("resize", () => {
  if (box() && innerWidth !== windowWidth) reveal(currentNode());
  windowWidth = innerWidth;
});

document.addEventListener("updated", setView);
setView();
