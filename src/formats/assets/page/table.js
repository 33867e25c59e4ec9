// The sortable table of functions, or of lines.
import { matcherOf, percent, samplesText } from "../labels.js";
import { about, allFrames, amountText, excerptOf, functionOf, labelOf, lineOf, placeOf } from "./data.js";
import { byId, element, makeSwitch, segment, swatch } from "./dom.js";
import { change, derived, FILTERS, ownBy, shownFunction, view, watch } from "./view.js";
import { weights } from "./weights.js";

const ROWS_AT_A_TIME = 100;

const tableBody = /** @type {HTMLElement} */ (byId("table").querySelector("tbody"));
const listing = { byLine: false, column: "own", reversed: false, rows: ROWS_AT_A_TIME };

/**
 * @param {number} samples
 * @param {...HTMLElement} segments
 */
function amountCell(samples, ...segments) {
  const cell = element(
    "td",
    samples ? "amount" : "amount none",
    element("span", "", amountText(samples)),
    element("b", "", percent(samples, weights.all)),
    element("div", "meter", ...segments),
  );
  cell.title = samplesText(samples);
  return cell;
}

/**
 * @param {number} id a frame
 * @param {boolean} byLine
 */
export function nameOf(id, byLine) {
  const frame = allFrames[id];
  const text = byLine && excerptOf(frame)?.lines[frame.line]?.trim();
  const place = placeOf(frame, !byLine);
  const name = element(
    "span",
    "name",
    element("code", "", text || frame.name),
    " ",
    element("small", "", place),
  );
  name.title = `${frame.name}\n${place}`;
  return name;
}

/**
 * @param {number} id
 * @param {number[]} members the frames of its group, which may be of several kinds
 * @param {number} total
 */
function makeRow(id, members, total) {
  const ownByKind = about.frameKinds.map(() => 0);
  for (const member of members) ownByKind[allFrames[member].kind] += derived.own[member];
  const own = ownByKind.reduce((sum, samples) => sum + samples);
  const mainKind = own ? ownByKind.indexOf(Math.max(...ownByKind)) : allFrames[id].kind;
  const segments = about.frameKinds.flatMap(({ style }, kind) =>
    ownByKind[kind] ? segment(style, ownByKind[kind] / weights.all) : [],
  );
  const row = element(
    "tr",
    "",
    element("td", "", swatch(about.frameKinds[mainKind].style), nameOf(id, listing.byLine)),
    amountCell(own, ...segments),
    amountCell(total, segment("neutral", total / weights.all)),
  );
  row.dataset.function = String(functionOf[id]);
  row.dataset.group = String(id);
  row.tabIndex = -1;
  const choose = () => change({ chosen: functionOf[id] });
  row.addEventListener("click", () => view.chosen !== functionOf[id] && choose());
  row.addEventListener("focus", () => shownFunction() !== functionOf[id] && choose());
  return row;
}

/**
 * @param {Uint32Array} groups
 * @param {Float64Array} totals
 */
function sortedGroups(groups, totals) {
  const own = ownBy(groups);
  const wanted = new Uint8Array(groups.length);
  groups.forEach((group, frame) => (wanted[group] |= Number(totals[group] > 0 && !derived.matches?.[frame])));
  // The flame graph's labels may have other line numbers than these rows.
  const matches = listing.byLine === view.byFunction && matcherOf(view.query);
  /** @param {number} id */
  const isListed = (id) =>
    wanted[id] || (matches && totals[id] && matches(labelOf(allFrames[id], !listing.byLine)));
  const collator = new Intl.Collator("en");
  /** @type {Record<string, (a: number, b: number) => number>} */
  const orders = {
    name: (a, b) => collator.compare(allFrames[a].name, allFrames[b].name),
    own: (a, b) => own[b] - own[a] || totals[b] - totals[a],
    total: (a, b) => totals[b] - totals[a] || own[b] - own[a],
  };
  const ids = [...groups.keys()].filter(isListed).sort(orders[listing.column]);
  return listing.reversed ? ids.reverse() : ids;
}

function focusedGroup() {
  return tableBody.querySelector("tr:focus")?.getAttribute("data-group");
}

/** Returns the row that Tab leads to. */
function showChosenRow(focused = focusedGroup()) {
  const shown = String(shownFunction());
  const rows = [...tableBody.querySelectorAll("tr")];
  const chosen = rows.filter((row) => row.dataset.function === shown);
  const entry = chosen.find((row) => row.dataset.group === focused) ?? chosen.at(0) ?? rows.at(0);
  for (const row of rows) {
    row.classList.toggle("chosen", row.dataset.function === shown);
    row.tabIndex = row === entry ? 0 : -1;
  }
  return entry;
}

function showTable() {
  const [groups, totals] = listing.byLine
    ? [lineOf, derived.lineTotals]
    : [functionOf, derived.functionTotals];
  const ids = sortedGroups(groups, totals);
  const members = new Map(ids.slice(0, listing.rows).map((id) => [id, /** @type {number[]} */ ([])]));
  groups.forEach((group, frame) => members.get(group)?.push(frame));
  const focused = focusedGroup();
  tableBody.replaceChildren(...[...members].map(([id, frames]) => makeRow(id, frames, totals[id])));
  byId("more").hidden = ids.length <= listing.rows;
  byId("more").textContent = `Show more of ${ids.length.toLocaleString("en")}`;
  for (const heading of byId("table").querySelectorAll("button")) {
    const order = listing.reversed === (listing.column === "name") ? "descending" : "ascending";
    heading.parentElement?.setAttribute("aria-sort", heading.value === listing.column ? order : "none");
  }
  const entry = showChosenRow(focused);
  if (focused) entry?.focus({ preventScroll: true });
}

/** @param {Partial<typeof listing>} changes */
function relist(changes) {
  Object.assign(listing, changes);
  if (!changes.rows) byId("table-port").scrollTop = 0;
  showTable();
}

export function startTable() {
  const showListing = makeSwitch("listing", (value) => {
    showListing(value);
    relist({ byLine: value === "line" });
  });
  showListing("function");
  for (const heading of byId("table").querySelectorAll("button")) {
    const column = heading.value;
    heading.addEventListener("click", () =>
      relist({ column, reversed: column === listing.column && !listing.reversed }),
    );
  }
  byId("more").addEventListener("click", () => relist({ rows: listing.rows + 5 * ROWS_AT_A_TIME }));
  tableBody.addEventListener("keydown", (event) => {
    const row = /** @type {HTMLElement} */ (event.target);
    const next = { ArrowUp: row.previousElementSibling, ArrowDown: row.nextElementSibling }[event.key];
    if (next !== undefined) event.preventDefault();
    if (next instanceof HTMLElement) next.focus();
  });
  watch([...FILTERS, "query", "byFunction"], showTable);
  watch(["chosen"], showChosenRow);
}
