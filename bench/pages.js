// Usage: node bench/pages.js [SAMPLES [STACKS [SEED]]]
// Times the page and the SVG of a large recording in headless Chromium: how long each takes to open, and for
// each action the longest that the picture stands still.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { drawn, launch, open } from "../tests/browser/browser.js";

/** @typedef {import("playwright-core").Page} Page */

const SETTLE_MILLISECONDS = 500;
const [samples = "1000000", stacks = "100000", seed = "1"] = process.argv.slice(2);

/**
 * Runs in the page. The longest time between two frames, until `settle` has passed after an input.
 * @param {number} settle
 * @returns {Promise<number>}
 */
function longestFrame(settle) {
  let [longest, last, end] = [0, performance.now(), Infinity];
  for (const type of ["click", "keyup", "input"])
    addEventListener(type, () => (end = performance.now() + settle), { once: true });
  return new Promise(function next(done) {
    requestAnimationFrame(() => {
      longest = Math.max(longest, performance.now() - last);
      last = performance.now();
      if (last < end) next(done);
      else done(longest);
    });
  });
}

/**
 * @param {Page} page
 * @param {string} selector
 * @param {number} x
 * @param {number} y
 */
async function clickIn(page, selector, x, y) {
  const box = await page.locator(selector).boundingBox();
  await page.mouse.click((box?.x ?? 0) + x, (box?.y ?? 0) + y);
}

/** @type {Record<string, Record<string, (page: Page) => Promise<void>>>} */
const ACTIONS = {
  html: {
    "zoom in": (page) => clickIn(page, "#flame", 10, 400),
    "zoom out": (page) => page.keyboard.press("Escape"),
    invert: (page) => page.keyboard.press("i"),
    "zoom in, inverted": (page) => clickIn(page, "#flame", 1, 30),
    "switch to GIL time": (page) => page.keyboard.press("3"),
    "select a range": (page) => page.locator("#brush").press("ArrowRight"),
    search: (page) => page.locator("input").fill("method_1"),
  },
  svg: {
    "zoom in": (page) => page.locator("#boxes g").nth(40).dispatchEvent("click"),
    "zoom out": (page) => page.keyboard.press("Escape"),
    search: (page) => page.locator("input").fill("method_1"),
  },
};

/**
 * @param {string} name
 * @param {number} milliseconds
 */
function print(name, milliseconds) {
  console.log(`  ${name.padEnd(24)}${milliseconds.toFixed(0).padStart(6)} ms`);
}

/**
 * @param {Page} page
 * @param {string} path
 * @param {Record<string, (page: Page) => Promise<void>>} actions
 */
async function measure(page, path, actions) {
  /** @type {string[]} */
  const problems = [];
  const began = performance.now();
  await open(page, path, problems);
  await drawn(page);
  await drawn(page); // the timeline comes a frame later
  print("open", performance.now() - began);
  for (const [name, act] of Object.entries(actions)) {
    const longest = page.evaluate(longestFrame, SETTLE_MILLISECONDS);
    await drawn(page);
    await act(page);
    print(name, await longest);
  }
  if (problems.length) throw new Error(problems.join("\n"));
}

const scratch = mkdtempSync(join(tmpdir(), "pyframetop-bench-"));
const browser = await launch();
try {
  const input = execFileSync("build/make_recording", [samples, stacks, seed], { maxBuffer: Infinity });
  for (const [suffix, actions] of Object.entries(ACTIONS)) {
    const path = join(scratch, `large.${suffix}`);
    execFileSync("build/pyframetop", ["report", "-", "-o", path], { input });
    console.log(
      `${suffix}: ${samples} samples, ${stacks} stacks, ${(statSync(path).size / 1e6).toFixed(1)} MB`,
    );
    const page = await browser.newPage({ viewport: { width: 1440, height: 1000 } });
    await measure(page, path, actions);
    await page.close();
  }
} finally {
  await browser.close();
  rmSync(scratch, { recursive: true });
}
