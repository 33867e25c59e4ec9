// The time axis, and the choice of a range on it.
import { about, runs } from "./data.js";
import { byId, clamp, element } from "./dom.js";
import { change, view, watch } from "./view.js";

const LABEL_PIXELS = 90;
const GRIP_PIXELS = 6;
const KEY_STEPS = 20;
const AXIS_STEPS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30]
  .concat([1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60))
  .concat([1, 2, 3, 6, 12, 24].map((hours) => hours * 3600));

const brush = byId("brush");
const allTicks = runs.to - runs.from;

/**
 * A moment of the run.
 * @param {number} seconds
 */
export function momentText(seconds) {
  if (allTicks * about.facts.sampleTime < 300) return `${Number(seconds.toFixed(3))} s`;
  const whole = Math.round(seconds);
  const parts = [Math.floor(whole / 60) % 60, whole % 60].map((part) => String(part).padStart(2, "0"));
  return [Math.floor(whole / 3600), ...parts].join(":");
}

/** @param {number} tick */
function offsetOf(tick) {
  return `${(100 * (tick - runs.from)) / allTicks}%`;
}

function showAxis() {
  const { sampleTime } = about.facts;
  const least = (allTicks * sampleTime * LABEL_PIXELS) / Math.max(brush.clientWidth, LABEL_PIXELS);
  const step = AXIS_STEPS.find((seconds) => seconds >= least) ?? least;
  const first = Math.ceil((runs.from * sampleTime) / step);
  const count = Math.floor((runs.to * sampleTime - least / 2) / step) - first + 1;
  const marks = Array.from({ length: count }, (_, i) => {
    const label = element("span", "", momentText((first + i) * step));
    label.style.left = offsetOf(((first + i) * step) / sampleTime);
    return label;
  });
  byId("axis").style.width = `${brush.clientWidth}px`;
  byId("axis").replaceChildren(...marks);
}

/** @param {[number, number] | null} range */
function showRange(range) {
  const { style } = byId("range");
  byId("range").hidden = !range;
  if (!range) return;
  style.left = offsetOf(range[0]);
  style.width = offsetOf(runs.from + range[1] - range[0]);
}

/**
 * @param {[number, number]} range
 * @param {number} ticks
 * @returns {[number, number]}
 */
function shifted([from, to], ticks) {
  const by = clamp(ticks, runs.from - from, runs.to - to);
  return [from + by, to + by];
}

/** @param {PointerEvent} event */
function tickAt(event) {
  const { left, width } = brush.getBoundingClientRect();
  return runs.from + Math.round(clamp((event.clientX - left) / width, 0, 1) * allTicks);
}

/**
 * A drag from inside the range moves it, one from an edge moves that edge, and any other starts a new one.
 * @param {number} origin
 * @returns {(tick: number) => [number, number]}
 */
function dragFrom(origin) {
  const { range } = view;
  const grip = (GRIP_PIXELS * allTicks) / brush.clientWidth;
  let anchor = origin;
  if (range && Math.abs(origin - range[0]) <= grip) anchor = range[1];
  else if (range && Math.abs(origin - range[1]) <= grip) anchor = range[0];
  else if (range && origin > range[0] && origin < range[1]) return (tick) => shifted(range, tick - origin);
  return (tick) => [Math.min(anchor, tick), Math.max(anchor, tick)];
}

/** @param {PointerEvent} press */
function drag(press) {
  if (press.button) return;
  const rangeAt = dragFrom(tickAt(press));
  const dragging = new AbortController();
  /** @type {[number, number] | null} */
  let range = null;
  /** @param {PointerEvent} event */
  const follow = (event) => {
    if (!range && Math.abs(event.clientX - press.clientX) < 3) return;
    range = rangeAt(tickAt(event));
    if (range[0] < range[1]) change({ range });
  };
  const finish = () => {
    dragging.abort();
    if (!range || range[0] === range[1]) change({ range: null });
  };
  brush.setPointerCapture(press.pointerId);
  brush.addEventListener("pointermove", follow, { signal: dragging.signal });
  brush.addEventListener("pointerup", finish, { signal: dragging.signal });
  brush.addEventListener("pointercancel", () => dragging.abort(), { signal: dragging.signal });
}

/** @param {KeyboardEvent} event */
function rangeKey(event) {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!direction || event.altKey) return;
  const step = Math.ceil(allTicks / KEY_STEPS);
  const { range } = view;
  event.preventDefault();
  if (!range) change({ range: direction > 0 ? [runs.from, runs.from + step] : [runs.to - step, runs.to] });
  else if (event.shiftKey)
    change({ range: [range[0], clamp(range[1] + direction * step, range[0] + 1, runs.to)] });
  else change({ range: shifted(range, direction * step) });
}

export function startTimeline() {
  brush.addEventListener("pointerdown", drag);
  brush.addEventListener("keydown", rangeKey);
  new ResizeObserver(showAxis).observe(brush);
  watch(["range"], () => showRange(view.range));
}
