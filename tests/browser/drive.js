// Usage: drive.js FILE. Opens a page, does what each line of input says and answers it with one line.
// At the end, fails if the page had any problem. tests/support/browser.h lists the commands.
import { createInterface } from "node:readline";
import { drawn, launch, open } from "./browser.js";

const browser = await launch();
const page = await browser.newPage({
  viewport: { width: 1280, height: 1400 },
  reducedMotion: "reduce",
  offline: true,
});
/** @type {string[]} */
const problems = [];

/**
 * @param {string} selector
 * @param {string} share of its width
 * @param {string} down pixels from its top
 * @returns {Promise<[number, number]>}
 */
async function pointIn(selector, share, down) {
  const box = await page.locator(selector).boundingBox();
  if (!box) throw new Error(`${selector} is not shown`);
  return [box.x + Number(share) * box.width, box.y + Number(down)];
}

/** @param {Element[]} elements */
function textsOf(elements) {
  const texts = elements.map((each) => (each instanceof HTMLElement ? each.innerText : each.textContent));
  return texts.map((text) => text?.replace(/\s+/g, " ").trim()).join(" | ");
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number[]} place the share of its width, and pixels from its top
 */
function colorAt(canvas, [share, down]) {
  const copy = new OffscreenCanvas(1, 1).getContext("2d");
  copy?.drawImage(canvas, -Math.round(share * canvas.width), -down);
  return `rgb(${copy?.getImageData(0, 0, 1, 1).data.slice(0, 3).join(", ")})`;
}

/** @type {Record<string, (rest: string, words: string[]) => Promise<unknown>>} */
const COMMANDS = {
  text: (selector) => page.locator(selector).evaluateAll(textsOf),
  count: (selector) => page.locator(selector).filter({ visible: true }).count(),
  value: (expression) => page.evaluate(expression),
  click: (selector) => page.locator(selector).first().click(),
  search: (text) => page.locator("input").fill(text),
  resize: (width) => page.setViewportSize({ width: Number(width), height: 1400 }),
  press: async (_, keys) => {
    for (const key of keys) await page.keyboard.press(key);
  },
  point: async (_, [selector, share, down]) => page.mouse.click(...(await pointIn(selector, share, down))),
  pixel: (_, [selector, ...place]) => page.locator(selector).evaluate(colorAt, place.map(Number)),
  drag: async (_, [selector, from, to]) => {
    await page.mouse.move(...(await pointIn(selector, from, "5")));
    await page.mouse.down();
    await page.mouse.move(...(await pointIn(selector, to, "5")), { steps: 3 });
    await page.mouse.up();
  },
};

page.setDefaultTimeout(20000);
await open(page, process.argv[2], problems);
console.log("ready");
for await (const line of createInterface({ input: process.stdin })) {
  const [command, ...words] = line.split(" ");
  await drawn(page);
  console.log(String((await COMMANDS[command](words.join(" "), words)) ?? ""));
}
await browser.close();
for (const problem of problems) console.error(problem);
process.exitCode = problems.length ? 1 : 0;
