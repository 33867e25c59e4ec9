// Headless Chromium, for the tests and the benchmark of the pages.
import { realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** The one that tools/find-browser found. */
export function launch() {
  return chromium.launch({ executablePath: realpathSync("build/browser") });
}

/**
 * Opens a file. Any error, message, dialog or further request of the page goes into `problems`.
 * @param {import("playwright-core").Page} page
 * @param {string} path
 * @param {string[]} problems
 */
export async function open(page, path, problems) {
  const url = pathToFileURL(path).href;
  page.on("pageerror", (error) => problems.push(`error: ${error.stack}`));
  page.on("console", (message) => problems.push(`console: ${message.text()}`));
  page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`));
  page.on("request", (request) => request.url() !== url && problems.push(`request: ${request.url()}`));
  await page.goto(url);
}

/**
 * Waits until what was done last has been drawn.
 * @param {import("playwright-core").Page} page
 */
export function drawn(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
}
