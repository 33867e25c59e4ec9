// One lane for each thread: what it did, over time.
import { about, runs, timeKindOf, timeKinds } from "./data.js";
import { byId, clamp, colorOf, element, freshContext } from "./dom.js";
import { change, view, watch } from "./view.js";

/** @typedef {{thread: number, runs: number[], cpu: number, label: HTMLElement, canvas: HTMLCanvasElement}} Lane */

const BAR_PIXELS = 6;
const SMOOTH_TICKS = 5; // in a bar, unless that would leave too few bars
const LEAST_BARS = 60;
const SHORT_NAME = 16; // leaves room for the thread's number

const severalProcesses = about.threads.some(({ pid }) => pid !== about.threads[0].pid);

/** @param {number} thread */
export function threadName(thread) {
  return about.threads[thread].name || `Thread ${about.threads[thread].tid}`;
}

/**
 * Alone, or with a modifier key added to the others.
 * @param {number} thread
 * @param {boolean} adding
 */
function toggleThread(thread, adding) {
  const threads = new Set(adding || view.threads.size === 1 ? view.threads : []);
  if (!threads.delete(thread)) {
    if (!adding) threads.clear();
    threads.add(thread);
  }
  change({ threads });
}

/**
 * @param {number} thread
 * @returns {Lane}
 */
function makeLane(thread) {
  const { pid, tid, name } = about.threads[thread];
  const number = severalProcesses ? `pid ${pid}` : name && name.length <= SHORT_NAME ? String(tid) : "";
  const label = element(
    "button",
    "lane-label",
    element("span", "", threadName(thread)),
    element("small", "", number),
  );
  label.title = `${threadName(thread)}\nProcess ${pid}, thread ${tid}\nClick to see it alone, Shift-click to add it`;
  label.addEventListener("click", (event) =>
    toggleThread(thread, event.shiftKey || event.ctrlKey || event.metaKey),
  );
  return { thread, runs: [], cpu: 0, label, canvas: element("canvas", "") };
}

/**
 * For each bar, the share of it that each kind of time fills: first those that count, then the others.
 * @param {Lane} lane
 * @param {number} ticksPerBar
 */
function barsOf(lane, ticksPerBar) {
  const states = about.selection.states[view.mode];
  const count = Math.ceil((runs.to - runs.from) / ticksPerBar);
  const bars = Array.from({ length: count }, () => new Float64Array(2 * timeKinds.length));
  for (const run of lane.runs) {
    const slot = timeKindOf(run) + ((states >> runs.state[run]) & 1 ? 0 : timeKinds.length);
    const from = runs.start[run] - runs.from;
    const to = from + runs.samples[run];
    for (let bar = Math.floor(from / ticksPerBar); bar * ticksPerBar < to; bar++) {
      const end = Math.min((bar + 1) * ticksPerBar, runs.to - runs.from);
      bars[bar][slot] += (Math.min(to, end) - Math.max(from, bar * ticksPerBar)) / (end - bar * ticksPerBar);
    }
  }
  return bars;
}

/** @param {Lane} lane */
function paintLane(lane) {
  const { clientWidth: width, clientHeight: height } = lane.canvas;
  if (!width) return;
  const context = freshContext(lane.canvas, width, height);
  const ticks = runs.to - runs.from;
  const ticksPerBar = Math.max(
    Math.min(SMOOTH_TICKS, Math.floor(ticks / LEAST_BARS)),
    Math.ceil((ticks * BAR_PIXELS) / width),
  );
  barsOf(lane, ticksPerBar).forEach((shares, bar) => {
    const left = Math.round((bar * ticksPerBar * width) / ticks);
    const right = Math.round(((bar + 1) * ticksPerBar * width) / ticks);
    const filled = shares.reduce((sum, share) => sum + share); // above 1 where merged runs overlap
    let bottom = height;
    shares.forEach((share, slot) => {
      const tall = (share * height) / Math.max(filled, 1);
      context.fillStyle = colorOf(slot < timeKinds.length ? timeKinds[slot].style : "uncounted");
      context.fillRect(left, (bottom -= tall), right - left - 1, tall);
    });
  });
}

export function startLanes() {
  const everyLane = about.threads.map((_, thread) => makeLane(thread));
  for (let run = 0; run < runs.count; run++) {
    const lane = everyLane[runs.thread[run]];
    lane.runs.push(run);
    lane.cpu += (about.selection.states.cpu >> runs.state[run]) & 1 ? runs.samples[run] : 0;
  }
  const lanes = everyLane.filter((lane) => lane.runs.length).sort((a, b) => b.cpu - a.cpu);
  byId("lanes").style.setProperty("--lane", `${clamp(Math.round(88 / lanes.length), 20, 52)}px`);
  for (const lane of lanes) byId("lanes").append(lane.label, lane.canvas);

  // There may be thousands: each is painted as it scrolls into view.
  const laneOf = new Map(lanes.map((lane) => [/** @type {Element} */ (lane.canvas), lane]));
  const unpainted = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting) continue;
      unpainted.unobserve(target);
      paintLane(/** @type {Lane} */ (laneOf.get(target)));
    }
  });
  const repaint = () => lanes.forEach((lane) => unpainted.observe(lane.canvas));
  new ResizeObserver(repaint).observe(byId("lanes"));
  watch(["mode", "dark"], repaint);
  watch(["threads"], () => {
    for (const { thread, label, canvas } of lanes) {
      label.setAttribute("aria-pressed", String(view.threads.has(thread)));
      canvas.classList.toggle("left-out", view.threads.size > 0 && !view.threads.has(thread));
    }
  });
}
