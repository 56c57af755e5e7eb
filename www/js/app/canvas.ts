// The lineage graph's frame. It pans by scrolling, which the browser does off the main thread.

const [MIN_SCALE, MAX_SCALE] = [0.03, 2.5];
/** A press that moves less than this is a click. */
const DRAG_PIXELS = 4;
const PAINT = ["fill", "stroke", "stroke-width", "opacity", "font-family", "font-size", "font-weight"];

function resize(svg: SVGSVGElement, scale: number): void {
  const width = `${svg.viewBox.baseVal.width * Math.min(Math.max(scale, MIN_SCALE), MAX_SCALE)}px`;
  Object.assign(svg.style, { minWidth: width, maxWidth: width });
}

/** What is under the pointer, or else in the middle, stays there. */
export function zoom(canvas: HTMLElement, factor: number, pointer?: MouseEvent): void {
  const [svg, frame] = [canvas.querySelector("svg"), canvas.getBoundingClientRect()];
  if (!svg) return;
  const { x, y } = pointer ?? { x: frame.x + frame.width / 2, y: frame.y + frame.height / 2 };
  const before = svg.getBoundingClientRect();
  resize(svg, (before.width / svg.viewBox.baseVal.width) * factor);
  const after = svg.getBoundingClientRect();
  const grown = after.width / before.width;
  canvas.scrollBy(after.x + (x - before.x) * grown - x, after.y + (y - before.y) * grown - y);
}

export function fit(canvas: HTMLElement): void {
  const svg = canvas.querySelector("svg");
  if (!svg) return;
  const { width, height } = svg.viewBox.baseVal;
  resize(svg, Math.min((canvas.offsetWidth - 16) / width, (canvas.offsetHeight - 16) / height, 1));
}

/** Scrolls to the node of this name, at a size at which it can be read. */
export function reveal(canvas: HTMLElement, name: string): void {
  const svg = canvas.querySelector("svg");
  const node = canvas.querySelector(`.node[data-name="${CSS.escape(name)}"]`);
  if (!svg || !node) return;
  if (svg.getBoundingClientRect().width < 0.6 * svg.viewBox.baseVal.width) resize(svg, 0.8);
  const [own, frame] = [node.getBoundingClientRect(), canvas.getBoundingClientRect()];
  canvas.scrollBy(own.x - frame.x + (own.width - frame.width) / 2, own.y - frame.y + (own.height - frame.height) / 2);
}

/** A mouse drags it and, with Ctrl held, zooms it. Fingers and keys scroll it as they would anything. */
export function makeMovable(canvas: HTMLElement): void {
  let [start, isDragging]: [PointerEvent | undefined, boolean] = [undefined, false];
  canvas.addEventListener("pointerdown", (event) => {
    [start, isDragging] = [event.pointerType === "mouse" && event.target !== canvas ? event : undefined, false];
    if (event.target === canvas && event.offsetX < canvas.clientWidth && event.offsetY < canvas.clientHeight)
      start = event;
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!start || event.buttons !== 1 || event.pointerType !== "mouse") return;
    isDragging ||= Math.hypot(event.x - start.x, event.y - start.y) > DRAG_PIXELS;
    if (!isDragging) return;
    canvas.setPointerCapture(event.pointerId);
    canvas.scrollBy(start.x - event.x, start.y - event.y);
    start = event;
  });
  const onWheel = (event: WheelEvent) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(canvas, Math.exp(-Math.max(Math.min(event.deltaY, 30), -30) / 150), event);
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

/** The graph as a file that needs no style sheet. */
export function standaloneSvg(canvas: HTMLElement): string {
  const svg = canvas.querySelector("svg");
  if (!svg) return "";
  const copy = svg.cloneNode(true) as SVGSVGElement;
  const copies = copy.querySelectorAll("path, rect, text");
  svg.querySelectorAll("path, rect, text").forEach((shape, at) => {
    const style = getComputedStyle(shape);
    PAINT.forEach((property) => copies[at]?.setAttribute(property, style.getPropertyValue(property)));
  });
  copy.style.cssText = `background: ${getComputedStyle(canvas).backgroundColor}`;
  copy.setAttribute("width", String(svg.viewBox.baseVal.width));
  copy.setAttribute("height", String(svg.viewBox.baseVal.height));
  return new XMLSerializer().serializeToString(copy);
}
