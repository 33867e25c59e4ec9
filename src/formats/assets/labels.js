// Searching and fitting labels, for the SVG and the page.

const FIRST_WIDE_CHARACTER = 0x1100;

/**
 * A query is plain text, in any case, or a regular expression between slashes.
 * @param {string} query
 * @returns {((label: string) => boolean) | null} null if there is nothing to look for
 */
export function matcherOf(query) {
  const pattern = /^\/(.+)\/$/.exec(query)?.[1];
  if (pattern) {
    try {
      const expression = new RegExp(pattern);
      return (label) => expression.test(label);
    } catch {
      return () => false;
    }
  }
  const lower = query.toLowerCase();
  return query ? (label) => label.toLowerCase().includes(lower) : null;
}

/**
 * As much of `text` as fits in so many columns of a fixed-width font.
 * @param {string} text
 * @param {number} columns
 */
export function fit(text, columns) {
  if (columns < 3) return "";
  let kept = "";
  let used = 0;
  for (const character of text) {
    used += (character.codePointAt(0) ?? 0) < FIRST_WIDE_CHARACTER ? 1 : 2;
    if (used > columns) return `${kept}…`;
    if (used <= columns - 1) kept += character;
  }
  return text;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  if (share === 100) return "100%";
  return share > 0 && share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`;
}

/** @param {number} count */
export function samplesText(count) {
  return `${count.toLocaleString("en")} ${count === 1 ? "sample" : "samples"}`;
}
