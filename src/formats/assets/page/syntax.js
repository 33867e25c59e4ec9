// Colours one line of Python, without knowing the lines before it.
import { element } from "./dom.js";

const KEYWORDS =
  "and as assert async await break class continue def del elif else except False finally for from global " +
  "if import in is lambda None nonlocal not or pass raise return True try while with yield";

const TOKEN = new RegExp(
  [
    "(?<comment>#.*)",
    String.raw`(?<string>""".*?(?:"""|$)|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')`,
    String.raw`\b(?<keyword>${KEYWORDS.replaceAll(" ", "|")})\b`,
    String.raw`\b(?<number>\d[\w.]*)`,
    String.raw`\w+|[^]`,
  ].join("|"),
  "gu",
);

/** @param {string} line */
export function highlighted(line) {
  return [...line.matchAll(TOKEN)].map(({ 0: text, groups }) => {
    const kind = Object.keys(groups ?? {}).find((name) => groups?.[name]);
    return kind ? element("span", kind, text) : text;
  });
}
