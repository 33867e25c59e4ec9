// The samples that pass the filters, added up along the call tree.
import { about, allFrames, runs, stacks, timeKindOf, timeKinds, tree } from "./data.js";

/**
 * @typedef {object} Filter
 * @property {import("./data.js").Mode} mode
 * @property {[number, number] | null} range in ticks, without the end
 * @property {Set<number>} threads none stands for all
 */

export const weights = {
  ofStack: new Float64Array(stacks.count),
  ofNode: new Float64Array(tree.count), // with all below it
  ofKind: new Float64Array(timeKinds.length),
  all: 0,
};

/** @param {Filter} filter */
export function weigh({ mode, range, threads }) {
  const { ofStack, ofNode, ofKind } = weights;
  const states = about.selection.states[mode];
  const [from, to] = range ?? [-Infinity, Infinity];
  const taken = Uint8Array.from(about.threads, (_, thread) => Number(!threads.size || threads.has(thread)));
  for (const sums of [ofStack, ofNode, ofKind]) sums.fill(0);
  for (let run = 0; run < runs.count; run++) {
    const samples = Math.min(runs.start[run] + runs.samples[run], to) - Math.max(runs.start[run], from);
    if (samples > 0 && (states >> runs.state[run]) & taken[runs.thread[run]]) {
      ofStack[runs.stack[run]] += samples;
      ofKind[timeKindOf(run)] += samples;
    }
  }
  for (let stack = 0; stack < stacks.count; stack++) ofNode[stacks.node[stack]] = ofStack[stack];
  for (let node = tree.count - 1; node > 0; node--) ofNode[tree.parent[node]] += ofNode[node];
  weights.all = ofNode[0];
}

/**
 * For each key, the samples that have it in their stack. Under recursion a sample still counts once.
 * @param {ArrayLike<number>} keys by frame; -1 for none
 */
export function totalsBy(keys) {
  const { ofNode } = weights;
  const { count, frame, end } = tree;
  const totals = new Float64Array(allFrames.length + 1);
  const countedUpTo = new Uint32Array(allFrames.length);
  for (let node = 1; node < count; node = ofNode[node] ? node + 1 : end[node]) {
    const key = keys[frame[node]];
    if (key >= 0 && node >= countedUpTo[key]) {
      totals[key] += ofNode[node];
      countedUpTo[key] = end[node];
    }
  }
  return totals;
}

/** For each frame, the samples that have it innermost. */
export function ownOfFrames() {
  const own = new Float64Array(allFrames.length);
  for (let stack = 0; stack < stacks.count; stack++)
    own[tree.frame[stacks.node[stack]]] += weights.ofStack[stack];
  return own;
}

/** Samples by key, for nodes that are added depth first. Those below one with the same key are in it already. */
class Tally {
  /** @type {Map<number, number>} */
  samples = new Map();
  countedUpTo = new Uint32Array(allFrames.length);

  /**
   * @param {number} key
   * @param {number} node
   */
  add(key, node) {
    if (node < this.countedUpTo[key] || !weights.ofNode[node]) return;
    this.samples.set(key, (this.samples.get(key) ?? 0) + weights.ofNode[node]);
    this.countedUpTo[key] = tree.end[node];
  }
}

/**
 * The samples in which each key calls `center`, and those in which it is called by it.
 * @param {Uint32Array} keys by frame
 * @param {number} center
 */
export function relativesOf(keys, center) {
  const { count, frame, parent } = tree;
  const [callers, callees] = [new Tally(), new Tally()];
  for (let node = 2; node < count; node++) {
    if (!parent[node]) continue;
    const caller = keys[frame[parent[node]]];
    const callee = keys[frame[node]];
    if (callee === center) callers.add(caller, node);
    if (caller === center) callees.add(callee, node);
  }
  return { callers: callers.samples, callees: callees.samples };
}
