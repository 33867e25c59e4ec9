// The flame graph: zoom, pointer and keys.
import { percent, samplesText } from "../labels.js";
import { Box, rowsOf } from "./boxes.js";
import { about, allFrames, amountText, functionOf, labelOf, placeOf } from "./data.js";
import { byId, clamp, element, swatch } from "./dom.js";
import { paintFlame, ROW_HEIGHT } from "./flame_paint.js";
import { change, FILTERS, view, watch } from "./view.js";
import { weights } from "./weights.js";

const NARROWEST_PIXELS = 1;
const LEAST_ROWS = 5;
const MOST_ROWS = 26;
const TELLING_PIXELS = 40;
const ZOOM_MILLISECONDS = 160;

const flamePort = byId("flame");
const flameCanvas = /** @type {HTMLCanvasElement} */ (flamePort.querySelector("canvas"));
const tooltip = byId("tooltip");

let rootBox = Box.root();
let wantedBox = rootBox; // outlasts filters that leave it no samples, as the start of a drag does
let rowsShown = LEAST_ROWS; // a zoom never shrinks it, so that the page stands still
let zoomFrame = 0;

/** @type {import("./flame_paint.js").Scene} */
const scene = { rows: [], span: spanOf(rootBox), zoomed: rootBox, marked: null };

/** @param {Box} box */
function spanOf(box) {
  return { from: box.start, to: box.start + box.samples };
}

function paint() {
  const below = scene.rows.length - Math.round((flamePort.scrollTop + flamePort.clientHeight) / ROW_HEIGHT);
  byId("deeper").textContent = below > 0 ? `↓ ${below.toLocaleString("en")} deeper` : "";
  paintFlame(flameCanvas, flamePort, scene);
}

function layOut() {
  const samplesPerPixel = (scene.span.to - scene.span.from) / Math.max(flamePort.clientWidth, 1);
  scene.rows = rowsOf(rootBox, scene.span, NARROWEST_PIXELS * samplesPerPixel);
  // A thin tower, such as that of the imports, is left to scrolling.
  const telling = scene.rows.filter((row) =>
    row.some((box) => box.samples >= TELLING_PIXELS * samplesPerPixel),
  );
  rowsShown = clamp(Math.min(scene.rows.length, telling.length + 4), rowsShown, MOST_ROWS);
  flamePort.style.height = `${rowsShown * ROW_HEIGHT}px`;
  byId("flame-extent").style.height = `${scene.rows.length * ROW_HEIGHT}px`;
  paint();
}

/** @param {Box} box */
function shareText(box) {
  const time = about.facts.sampleTime ? `${amountText(box.samples)} · ` : "";
  return `${percent(box.samples, weights.all)} · ${time}${samplesText(box.samples)}`;
}

/** @param {Box | null} box */
function mark(box) {
  const described = box ?? (scene.zoomed.parent ? scene.zoomed : null);
  const hint = "Click a frame to zoom, or use the arrow keys";
  const label = described?.parent ? labelOf(allFrames[described.frame], view.byFunction) : "all";
  scene.marked = box;
  tooltip.hidden = true;
  byId("reset").hidden = !scene.zoomed.parent;
  byId("status").replaceChildren(
    ...(described ? [element("code", "", label), element("span", "", shareText(described))] : [hint]),
  );
}

/** @param {Box} target */
function zoomTo(target) {
  const [before, after] = [scene.span, spanOf(target)];
  const animated = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  const began = performance.now() - 1000 / 60;
  const step = () => {
    const left = animated ? Math.max(0, 1 - (performance.now() - began) / ZOOM_MILLISECONDS) ** 3 : 0;
    scene.span = {
      from: after.from + (before.from - after.from) * left,
      to: after.to + (before.to - after.to) * left,
    };
    layOut();
    if (left) zoomFrame = requestAnimationFrame(step);
    else change({ chosen: target.parent ? functionOf[target.frame] : -1 });
  };
  cancelAnimationFrame(zoomFrame);
  scene.zoomed = wantedBox = target;
  mark(target.parent ? target : null);
  step();
}

/** Returns whether there was a zoom to undo. */
export function resetZoom() {
  wantedBox = rootBox;
  if (!scene.zoomed.parent) return false;
  flamePort.scrollTop = 0;
  zoomTo(rootBox);
  return true;
}

/** @param {boolean} keepZoom */
function rebuild(keepZoom) {
  cancelAnimationFrame(zoomFrame);
  rootBox = Box.root();
  rowsShown = LEAST_ROWS;
  if (!keepZoom) wantedBox = rootBox;
  scene.zoomed = wantedBox.counterpartIn(rootBox);
  scene.span = spanOf(scene.zoomed);
  flamePort.hidden = byId("flame-foot").hidden = !weights.all;
  if (!keepZoom) flamePort.scrollTop = 0;
  mark(null);
  layOut();
}

/** @param {MouseEvent} event */
function boxAt(event) {
  const { from, to } = scene.span;
  const row = scene.rows[Math.floor((event.offsetY + flamePort.scrollTop) / ROW_HEIGHT)];
  const sample = from + ((event.offsetX + 0.5) / (flamePort.clientWidth + 1)) * (to - from);
  /** @param {Box} box */
  const holds = (box) => box.start <= sample && sample < box.start + box.samples;
  const found = row?.find(holds);
  return (found && !found.nodes.length ? found.parent?.children.find(holds) : found) ?? null;
}

/**
 * @param {Box} box
 * @param {MouseEvent} event
 */
function showTooltip(box, event) {
  const frame = allFrames[box.frame];
  const kind = about.frameKinds[frame.kind];
  const own = box.children.reduce((rest, child) => rest - child.samples, box.samples);
  const ownText = view.inverted || !own ? "" : ` · self ${percent(own, weights.all)}`;
  tooltip.replaceChildren(
    element("strong", "", frame.name),
    element("code", "", placeOf(frame, view.byFunction)),
    element("p", "", shareText(box)),
    element("small", "", swatch(kind.style), kind.name, ownText),
  );
  tooltip.hidden = false;
  const below = event.clientY + 20 + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${clamp(event.clientX + 14, 8, innerWidth - tooltip.offsetWidth - 24)}px`;
  tooltip.style.top = `${below ? event.clientY + 20 : event.clientY - 12 - tooltip.offsetHeight}px`;
}

/**
 * The next box of the row, which may be too narrow to see if it is a sibling.
 * @param {Box} box
 * @param {number} step
 */
function besideOf(box, step) {
  if (box.depth <= scene.zoomed.depth) return undefined;
  const siblings = box.parent?.children ?? [];
  const further = scene.rows[box.depth]?.filter(
    (other) => other.nodes.length && (other.start - box.start) * step > 0,
  );
  return siblings[siblings.indexOf(box) + step] ?? further?.at(step > 0 ? 0 : -1);
}

/** @type {Record<string, (box: Box) => Box | null | undefined>} */
const FLAME_MOVES = {
  ArrowUp: (box) => box.parent,
  ArrowDown: (box) => box.children.find((child) => child.start + child.samples > scene.zoomed.start),
  ArrowLeft: (box) => besideOf(box, -1),
  ArrowRight: (box) => besideOf(box, 1),
};

/**
 * Returns whether the key was one of the flame graph's.
 * @param {string} key
 */
export function flameKey(key) {
  const box = scene.marked ?? scene.zoomed;
  if (key === "Enter") zoomTo(box);
  else if (key === "Backspace") zoomTo(scene.zoomed.parent ?? rootBox);
  else if (key in FLAME_MOVES) mark(FLAME_MOVES[key](box) ?? box);
  else return false;

  const top = (scene.marked?.depth ?? 0) * ROW_HEIGHT;
  flamePort.scrollTop = clamp(flamePort.scrollTop, top + 3 * ROW_HEIGHT - flamePort.clientHeight, top);
  flamePort.focus();
  paint();
  return true;
}

export function startFlame() {
  flameCanvas.addEventListener("mousemove", (event) => {
    const box = boxAt(event);
    flameCanvas.style.cursor = box ? "pointer" : "";
    if (box !== scene.marked) {
      mark(box);
      paint();
    }
    if (box?.parent) showTooltip(box, event);
  });
  flameCanvas.addEventListener("mouseleave", () => {
    mark(null);
    paint();
  });
  flameCanvas.addEventListener("click", (event) => {
    const box = boxAt(event);
    if (box) zoomTo(box);
  });
  flamePort.addEventListener("scroll", paint);
  byId("reset").addEventListener("click", resetZoom);
  new ResizeObserver(() => requestAnimationFrame(layOut)).observe(flamePort);
  watch(["inverted", "byFunction"], () => rebuild(false));
  watch(FILTERS, () => rebuild(true));
  watch(["query", "chosen", "dark"], paint);
}
