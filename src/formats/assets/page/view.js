// What the reader has chosen, what follows from it, and who wants to know.
import { matcherOf } from "../labels.js";
import { about, allFrames, functionOf, labelOf, lineOf } from "./data.js";
import { ownOfFrames, totalsBy, weigh } from "./weights.js";

export const view = {
  mode: about.selection.mode,
  range: /** @type {[number, number] | null} */ (null),
  threads: /** @type {Set<number>} */ (new Set()),
  inverted: false,
  byFunction: about.selection.byFunction,
  query: "",
  chosen: -1, // a function, as its first frame; -1 stands for the hottest
  dark: matchMedia("(prefers-color-scheme: dark)").matches,
};

/** @typedef {keyof typeof view} Choice */

/** @type {Choice[]} */
export const FILTERS = ["mode", "range", "threads"];

export const derived = {
  own: new Float64Array(), // by frame
  functionTotals: new Float64Array(),
  lineTotals: new Float64Array(),
  matches: /** @type {Int8Array | null} */ (null), // by frame: 0 if it does, else -1, as keys for totalsBy
};

/** @type {{choices: Choice[], react: () => void}[]} */
const watchers = [];

/**
 * Calls `react` now, and whenever one of the choices changes. Watchers run in the order that they came.
 * @param {Choice[]} choices
 * @param {() => void} react
 */
export function watch(choices, react) {
  watchers.push({ choices, react });
  react();
}

/** @param {Partial<typeof view>} changes */
export function change(changes) {
  Object.assign(view, changes);
  for (const { choices, react } of watchers) if (choices.some((choice) => choice in changes)) react();
}

watch(FILTERS, () => {
  weigh(view);
  derived.own = ownOfFrames();
  derived.functionTotals = totalsBy(functionOf);
  derived.lineTotals = totalsBy(lineOf);
});

watch(["query", "byFunction"], () => {
  const matches = matcherOf(view.query);
  derived.matches =
    matches && Int8Array.from(allFrames, (frame) => (matches(labelOf(frame, view.byFunction)) ? 0 : -1));
});

/**
 * The samples spent in each group's own code.
 * @param {Uint32Array} groups by frame
 */
export function ownBy(groups) {
  const sums = new Float64Array(groups.length);
  for (let frame = 0; frame < groups.length; frame++) sums[groups[frame]] += derived.own[frame];
  return sums;
}

/** The function whose details are shown, or -1 if there are no samples. */
export function shownFunction() {
  if (derived.functionTotals[view.chosen]) return view.chosen;
  const own = ownBy(functionOf);
  return own.reduce((best, samples, frame) => (samples > (own[best] ?? 0) ? frame : best), -1);
}
