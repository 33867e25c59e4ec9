// The facts of the run, the split of time, and what the filters and the search amount to.
import { percent, samplesText } from "../labels.js";
import { about, allFrames, amountText, durationText, runs, timeKinds } from "./data.js";
import { button, byId, element, segment, swatch } from "./dom.js";
import { threadName } from "./lanes.js";
import { momentText } from "./timeline.js";
import { change, derived, FILTERS, view, watch } from "./view.js";
import { totalsBy, weights } from "./weights.js";

const MODE_NAMES = { cpu: "CPU time", wall: "wall time", gil: "GIL time" };

function showFacts() {
  const { python, jits, hook, start, duration, sampleTime, dropped, unwindFailures } = about.facts;
  const began = new Date(start * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const rate = sampleTime ? ` at ${Number((1 / sampleTime).toFixed(sampleTime < 0.1 ? 0 : 2))} Hz` : "";
  const facts = [
    python && `Python ${python}`,
    jits && `JIT: ${jits}`,
    hook && `Eval hook: ${hook}`,
    duration && durationText(duration) + rate,
    start && began,
    about.facts.approximateLines && "Lines in JIT code are approximate",
    dropped && `${dropped.toLocaleString("en")} dropped`,
    unwindFailures && `${unwindFailures.toLocaleString("en")} not unwound`,
  ];
  byId("facts").append(...facts.flatMap((fact) => (fact ? element("li", "", fact) : [])));
}

function showLegend() {
  const present = new Set(allFrames.map((frame) => frame.kind));
  const kinds = about.frameKinds.filter((_, kind) => present.has(kind));
  byId("legend").append(...kinds.map(({ style, name }) => element("li", "", swatch(style), name)));
}

function showSplit() {
  const timed = about.facts.sampleTime > 0;
  const parts = timeKinds
    .map((kind, i) => ({ ...kind, samples: weights.ofKind[i] }))
    .filter(({ samples }) => samples);
  byId("total-time").textContent = amountText(weights.all);
  byId("total-samples").textContent = timed
    ? `${MODE_NAMES[view.mode]} · ${samplesText(weights.all)}`
    : "samples";
  byId("split-bar").replaceChildren(
    ...parts.map(({ style, samples }) => segment(style, samples / weights.all)),
  );
  byId("split-legend").replaceChildren(
    ...parts.map(({ style, name, samples }) => {
      const item = element("li", "", swatch(style), element("b", "", percent(samples, weights.all)), name);
      item.title = samplesText(samples);
      return item;
    }),
  );
}

function showEmptiness() {
  const wall = button("chip", () => change({ mode: "wall" }), "Show wall time");
  const where = view.range || view.threads.size ? " in this selection" : "";
  const reason = view.mode === "gil" ? "No thread held the GIL" : "No thread was on a CPU";
  const sleeps = runs.count > 0 && view.mode !== "wall";
  byId("nothing").hidden = weights.all > 0;
  byId("table-card").hidden = byId("detail").hidden = !weights.all;
  byId("nothing").replaceChildren(
    ...(sleeps ? [`${reason}${where}. `, wall] : [`There are no samples${where}.`]),
  );
}

/**
 * @param {string} text
 * @param {Partial<typeof view>} removal
 */
function filterChip(text, removal) {
  const chip = button("chip filter", () => change(removal), element("span", "", text), "×");
  chip.title = "Remove this filter";
  return chip;
}

function showFilters() {
  const [from, to] = view.range?.map((tick) => momentText(tick * about.facts.sampleTime)) ?? [];
  const [first] = view.threads;
  const chips = view.range ? [filterChip(`${from} to ${to}`, { range: null })] : [];
  if (view.threads.size) {
    const text = view.threads.size > 1 ? `${view.threads.size} threads` : threadName(first);
    chips.push(filterChip(text, { threads: new Set() }));
  }
  byId("filters").replaceChildren(...chips);
}

function showMatched() {
  const [matched] = derived.matches ? totalsBy(derived.matches) : [];
  const share = element("b", "", percent(matched, weights.all));
  byId("matched").replaceChildren(...(derived.matches ? [share, ` matched · ${samplesText(matched)}`] : []));
}

export function startSummary() {
  showFacts();
  showLegend();
  for (const show of [showSplit, showEmptiness, showFilters]) watch(FILTERS, show);
  watch([...FILTERS, "query", "byFunction"], showMatched);
}
