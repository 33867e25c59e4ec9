// One function: its lines in their source, its callers and its callees.
import { percent, samplesText } from "../labels.js";
import { about, allFrames, amountText, excerptOf, functionOf, lineOf } from "./data.js";
import { button, byId, element, segment } from "./dom.js";
import { highlighted } from "./syntax.js";
import { nameOf } from "./table.js";
import { change, derived, FILTERS, ownBy, shownFunction, watch } from "./view.js";
import { relativesOf, weights } from "./weights.js";

const CONTEXT_LINES = 3;
const MOST_LINES = 300;
const MOST_RELATIVES = 50;
const PAST_THE_END = /^(\S|\s*($|def |class |async def |@))/;

/** @typedef {{own: number, total: number}} LineTime */

let scrolledFor = -1; // the reader's scrolling stands until another function is shown

/**
 * The hottest lines of a function, by number.
 * @param {number} shown
 */
function linesOf(shown) {
  const own = ownBy(lineOf);
  /** @type {[number, LineTime][]} */
  const lines = [];
  allFrames.forEach(({ line }, id) => {
    const total = derived.lineTotals[id];
    if (functionOf[id] === shown && total && line) lines.push([line, { own: own[id], total }]);
  });
  return new Map(lines.sort((a, b) => b[1].total - a[1].total).slice(0, MOST_LINES));
}

/**
 * @param {number} number
 * @param {(Node | string)[]} text
 * @param {LineTime | undefined} time
 * @param {number} hottest
 */
function sourceRow(number, text, time, hottest) {
  const shares = [time?.own, time?.total].map((samples) =>
    element("b", "", samples ? percent(samples, weights.all) : ""),
  );
  const row = element(
    "div",
    time ? "line hot" : "line",
    ...shares,
    element("small", "", String(number)),
    element("code", "", ...text),
  );
  if (time) {
    row.style.setProperty("--heat", String(time.total / hottest));
    row.classList.toggle("hottest", time.total === hottest);
    row.title = `${samplesText(time.own)} self, ${samplesText(time.total)} in all`;
  }
  return row;
}

/**
 * @param {import("./data.js").Frame} frame
 * @param {Map<number, LineTime>} times
 */
function showSource(frame, times) {
  const source = excerptOf(frame)?.lines ?? {};
  const numbers = new Set(times.keys());
  const [hottest] = times.values();
  for (const line of times.keys())
    for (let near = Math.max(line - CONTEXT_LINES, frame.firstLine); near <= line + CONTEXT_LINES; near++)
      if (source[near] !== undefined) numbers.add(near);
  for (let near = frame.firstLine; near <= frame.firstLine + CONTEXT_LINES; near++)
    if (times.size && source[near] !== undefined) numbers.add(near);

  /** @param {number} line */
  const isTrailer = (line) => numbers.has(line) && !times.has(line) && PAST_THE_END.test(source[line] ?? "");
  for (let last = Math.max(...numbers); isTrailer(last); last--) numbers.delete(last);

  const rows = [...numbers]
    .sort((a, b) => a - b)
    .flatMap((number, i) => {
      const text = source[number] ?? "";
      const row = sourceRow(
        number,
        /\.pyx?$/.test(frame.place) ? highlighted(text) : [text],
        times.get(number),
        hottest.total,
      );
      return i && excerptOf(frame) && !numbers.has(number - 1) ? [element("div", "gap"), row] : [row];
    });
  const head = element(
    "div",
    "line head",
    element("b", "", "Self"),
    element("b", "", "Total"),
    element("small", "", "Line"),
  );
  byId("source").hidden = !rows.length;
  byId("source").replaceChildren(element("div", "", head, ...rows));
}

/**
 * @param {import("./data.js").Frame} frame
 * @param {Map<number, LineTime>} times
 */
function showNotes(frame, times) {
  const excerpt = excerptOf(frame);
  const unread = [...times.keys()].some((line) => excerpt?.lines[line] === undefined);
  const notes = [
    times.size > 0 &&
      about.facts.approximateLines &&
      "Lines are approximate: the JIT does not keep the line current in the code that it runs.",
    excerpt?.changed &&
      "This file was modified after the program started, so it may not be the text that ran.",
    unread && !about.sources && "No source text was read. pyframetop report takes it from --source-dir DIR.",
    unread &&
      about.sources &&
      "Source text is missing: the file could not be read, or the page had no room for it.",
    times.size === MOST_LINES && `These are the ${MOST_LINES} hottest lines.`,
  ];
  byId("notes").replaceChildren(...notes.flatMap((note) => (note ? element("p", "", note) : [])));
}

/**
 * @param {string} id of the list
 * @param {Map<number, number>} relatives
 * @param {number} whole
 */
function showRelatives(id, relatives, whole) {
  const sorted = [...relatives].sort((a, b) => b[1] - a[1]);
  const items = sorted.slice(0, MOST_RELATIVES).map(([chosen, samples]) => {
    const share = element("b", "", percent(samples, weights.all));
    share.title = samplesText(samples);
    const meter = element("div", "meter", segment("neutral", samples / whole));
    return button("relative", () => change({ chosen }), nameOf(chosen, false), share, meter);
  });
  const rest = sorted.length - items.length;
  const remark = rest ? `and ${rest.toLocaleString("en")} more` : items.length ? "" : "None";
  const hadFocus = byId(id).contains(document.activeElement);
  byId(id).replaceChildren(...items, element("small", "", remark));
  if (hadFocus) (items.at(0) ?? byId(id)).focus({ preventScroll: true });
}

function scrollToHottestLine() {
  const source = byId("source");
  byId("detail-port").scrollTop = 0;
  source.scrollTo(0, 0);
  const line = source.querySelector(".hottest")?.getBoundingClientRect();
  const port = source.getBoundingClientRect();
  if (line && line.bottom + line.height > port.bottom)
    source.scrollTop = line.top - port.top - port.height / 2;
}

function showDetail() {
  const shown = shownFunction();
  if (shown < 0) return;
  const total = derived.functionTotals[shown];
  const times = linesOf(shown);
  const { callers, callees } = relativesOf(functionOf, shown);
  byId("detail-name").replaceChildren(nameOf(shown, false));
  byId("detail-time").textContent = `${amountText(total)} · ${percent(total, weights.all)}`;
  showSource(allFrames[shown], times);
  showNotes(allFrames[shown], times);
  showRelatives("callers", callers, total);
  showRelatives("callees", callees, total);
  if (shown !== scrolledFor) scrollToHottestLine();
  scrolledFor = shown;
}

export function startDetail() {
  watch([...FILTERS, "chosen"], showDetail);
}
