// Usage: speedscope.js FILE. Opens a profile in speedscope and prints the table of functions of each thread.
import { launch, drawn, open } from "./browser.js";

const browser = await launch();
const page = await browser.newPage({ offline: true });

await open(page, "node_modules/speedscope/dist/release/index.html", []);
await page.locator("input[type=file]").setInputFiles(process.argv[2]);
await page.getByText("Sandwich").click();

const rows = page.locator("tr:visible");
for (let shown = ""; ; await page.keyboard.press("n")) {
  await rows.first().waitFor();
  await drawn(page);
  const table = (await rows.allInnerTexts()).map((row) => row.replace(/\s+/g, " ").trim()).join("\n");
  if (table === shown) break;
  console.log((shown = table));
}
await browser.close();
