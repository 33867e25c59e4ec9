// The profile, as html.c and html_numbers.c wrote it.
import { byId } from "./dom.js";

/**
 * @typedef {{style: string, name: string}} Kind
 * @typedef {{changed: boolean, lines: Record<number, string | undefined>}} Excerpt
 * @typedef {"cpu" | "wall" | "gil"} Mode
 * @typedef {object} Facts times are in seconds
 * @property {string} python
 * @property {string} jits
 * @property {string} hook
 * @property {number} start
 * @property {number} duration
 * @property {number} sampleTime 0 if the profile only counts
 * @property {number} dropped
 * @property {number} unwindFailures
 * @property {boolean} approximateLines
 * @typedef {object} About
 * @property {Facts} facts
 * @property {boolean} timed whether samples have times
 * @property {{mode: Mode, byFunction: boolean, states: Record<Mode, number>}} selection
 * @property {Kind[]} frameKinds
 * @property {Kind[]} timeKinds
 * @property {{pid: number, tid: number, name: string}[]} threads
 * @property {string[]} strings
 * @property {Record<number, Excerpt | undefined> | null} sources by path
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} place its file or library
 * @property {number} path
 * @property {number} line
 * @property {number} firstLine
 * @property {number} kind
 * @property {string} style
 */

const RUNNING = 1;
const WAITS_FOR_GIL = 4;

/** @type {About} */
export const about = JSON.parse(byId("about").textContent ?? "");

const packed = new TextEncoder().encode(byId("numbers").textContent ?? "");
let packedAt = 0;

function nextNumber() {
  let digit = packed[packedAt++] - 63;
  let number = digit & 31;
  for (let scale = 32; digit >= 32; scale *= 32) {
    digit = packed[packedAt++] - 63;
    number += (digit & 31) * scale;
  }
  return number;
}

/** @returns {Frame} */
function readFrame() {
  const [name, place, path, line, firstLine, color] = [0, 0, 0, 0, 0, 0].map(nextNumber);
  const kind = color >> 2;
  const style = `${about.frameKinds[kind].style} shade${color & 3}`;
  return { name: about.strings[name], place: about.strings[place], path, line, firstLine, kind, style };
}

function readTree() {
  const count = nextNumber();
  const frame = new Uint32Array(count);
  const parent = new Uint32Array(count);
  const end = new Uint32Array(count).fill(count);
  for (let node = 1; node < count; node++) {
    const number = nextNumber();
    let above = node - 1;
    for (let climb = number & 1 ? nextNumber() : 0; climb > 0; climb--) {
      end[above] = node;
      above = parent[above];
    }
    frame[node] = number >>> 1;
    parent[node] = above;
  }
  return { count, frame, parent, end };
}

function readStacks() {
  const count = nextNumber();
  const node = new Uint32Array(count);
  const kind = new Uint8Array(count);
  for (let stack = 0; stack < count; stack++) {
    node[stack] = nextNumber();
    kind[stack] = nextNumber();
  }
  return { count, node, kind };
}

function readRuns() {
  const count = nextNumber();
  const [thread, stack, samples] = [0, 0, 0].map(() => new Uint32Array(count));
  const state = new Uint8Array(count);
  const start = new Float64Array(count);
  const ends = new Float64Array(about.threads.length);
  let from = Infinity;
  let to = 0;
  for (let run = 0; run < count; run++) {
    thread[run] = nextNumber();
    stack[run] = nextNumber();
    const number = nextNumber();
    const gap = number & 8 ? nextNumber() : 0;
    samples[run] = number / 16;
    state[run] = number & 7;
    start[run] = ends[thread[run]] + (gap & 1 ? -(gap - 1) / 2 : gap / 2);
    ends[thread[run]] = start[run] + samples[run];
    from = Math.min(from, start[run]);
    to = Math.max(to, ends[thread[run]]);
  }
  return { count, thread, stack, samples, state, start, from, to };
}

export const allFrames = Array.from({ length: nextNumber() }, readFrame);

// Depth first; node 0 is the root, and the descendants of a node come before its `end`.
export const tree = readTree();
export const stacks = readStacks();

// Like samples of one thread in a row. Times are in ticks.
export const runs = readRuns();

/** @type {Kind[]} */
export const timeKinds = [
  ...about.timeKinds,
  { style: "blocked", name: "waiting for the GIL" },
  { style: "asleep", name: "asleep" },
];

/** @param {number} run */
export function timeKindOf(run) {
  if (runs.state[run] & RUNNING) return stacks.kind[runs.stack[run]];
  return about.timeKinds.length + (runs.state[run] & WAITS_FOR_GIL ? 0 : 1);
}

/**
 * For each frame, the first frame of its group.
 * @param {(frame: Frame, id: number) => string | number} keyOf
 */
function groupFrames(keyOf) {
  /** @type {Map<string | number, number>} */
  const firsts = new Map();
  return Uint32Array.from(allFrames, (frame, id) => {
    const key = keyOf(frame, id);
    if (!firsts.has(key)) firsts.set(key, id);
    return firsts.get(key) ?? id;
  });
}

export const functionOf = groupFrames(
  (frame) => `${frame.name}\n${frame.place}\n${frame.path} ${frame.firstLine}`,
);
export const functionAndKindOf = groupFrames((frame, id) => functionOf[id] * 8 + frame.kind);
export const lineOf = groupFrames((frame, id) => `${functionOf[id]} ${frame.line}`);

/**
 * @param {Frame} frame
 * @param {boolean} byFunction
 */
export function placeOf(frame, byFunction) {
  const line = byFunction ? frame.firstLine : frame.line;
  return line ? `${frame.place}:${line}` : frame.place;
}

/**
 * @param {Frame} frame
 * @param {boolean} byFunction
 */
export function labelOf(frame, byFunction) {
  return frame.place ? `${frame.name} (${placeOf(frame, byFunction)})` : frame.name;
}

/** @param {Frame} frame */
export function excerptOf(frame) {
  return about.sources?.[frame.path];
}

/** @param {number} seconds */
export function durationText(seconds) {
  if (seconds >= 7200) return `${(seconds / 3600).toFixed(1)} h`;
  if (seconds >= 600) return `${(seconds / 60).toFixed(1)} min`;
  if (seconds >= 0.9995) return `${seconds.toFixed(seconds < 100 ? 2 : 0)} s`;
  return `${Number((seconds * 1000).toPrecision(3))} ms`;
}

/**
 * As time, if the profile knows how long a sample is.
 * @param {number} samples
 */
export function amountText(samples) {
  return about.facts.sampleTime
    ? durationText(samples * about.facts.sampleTime)
    : samples.toLocaleString("en");
}
