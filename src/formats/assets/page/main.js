// Starts the parts of the page, and owns its switches and keys.
import { about } from "./data.js";
import { startDetail } from "./detail.js";
import { byId, forgetColors, makeSwitch } from "./dom.js";
import { flameKey, resetZoom, startFlame } from "./flame.js";
import { startLanes } from "./lanes.js";
import { startSummary } from "./summary.js";
import { startTable } from "./table.js";
import { startTimeline } from "./timeline.js";
import { change, view, watch } from "./view.js";

const searchField = /** @type {HTMLInputElement} */ (byId("search"));
const keysDialog = /** @type {HTMLDialogElement} */ (byId("keys"));

// Folded stacks and other tools' profiles know nothing of time or of the states of threads.
const { timed } = about;

/** @param {string} mode */
function chooseMode(mode) {
  if (timed) change({ mode: /** @type {import("./data.js").Mode} */ (mode) });
}

function stepBack() {
  if (view.query) change({ query: (searchField.value = "") });
  else if (!resetZoom()) change({ range: null, threads: new Set(), chosen: -1 });
  searchField.blur();
}

/** @type {Record<string, (() => void) | undefined>} */
const SHORTCUTS = {
  "/": () => searchField.select(),
  "?": () => keysDialog.showModal(),
  1: () => chooseMode("cpu"),
  2: () => chooseMode("wall"),
  3: () => chooseMode("gil"),
  i: () => change({ inverted: !view.inverted }),
  f: () => change({ byFunction: !view.byFunction }),
  t: () => change({ dark: !view.dark }),
  Escape: stepBack,
};

/** @param {KeyboardEvent} event */
function handleKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || keysDialog.open) return;
  if (event.target === searchField && event.key !== "Escape") {
    if (event.key === "Enter") byId("flame").focus();
    return;
  }
  const shortcut = SHORTCUTS[event.key];
  const inFlame = event.target === byId("flame") || event.target === document.body;
  shortcut?.();
  if (shortcut || (inFlame && flameKey(event.key))) event.preventDefault();
}

function startControls() {
  const showMode = makeSwitch("modes", chooseMode);
  const showDirection = makeSwitch("direction", (value) => change({ inverted: value === "inverted" }));
  const showGrouping = makeSwitch("grouping", (value) => change({ byFunction: value === "function" }));
  watch(["mode", "inverted", "byFunction"], () => {
    showMode(view.mode);
    showDirection(view.inverted ? "inverted" : "down");
    showGrouping(view.byFunction ? "function" : "line");
  });
  watch(["dark"], () => {
    document.documentElement.classList.toggle("dark", view.dark);
    forgetColors();
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", (event) =>
    change({ dark: event.matches }),
  );
  byId("theme").addEventListener("click", () => change({ dark: !view.dark }));
  byId("show-keys").addEventListener("click", () => keysDialog.showModal());
  searchField.addEventListener("input", () => change({ query: searchField.value }));
  addEventListener("keydown", handleKey);
}

document.body.classList.add("ready");
byId("modes").hidden = byId("timeline").hidden = !timed;
startControls();
startSummary();
if (timed) {
  startLanes();
  startTimeline();
}
startFlame();
startTable();
startDetail();
