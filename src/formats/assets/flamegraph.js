// Zoom and search for the SVG, which is complete without them.
import { fit, matcherOf, percent, samplesText } from "./labels.js";

/**
 * @typedef {object} SvgBox
 * @property {SVGGElement} group
 * @property {string} label
 * @property {number} start in samples
 * @property {number} samples
 * @property {number} depth
 */

const NARROWEST_PICTURE = 900;
const NARROWEST_BOX = 0.2;
const SEARCH_WIDTH = 260;

const picture = /** @type {SVGSVGElement} */ (document.querySelector("svg"));
const [margin, padding, column] = numbersOf(picture.dataset.geometry);
const boxes = [...picture.querySelectorAll("#boxes > g")].map(readBox);
const [all] = boxes;
let zoomed = all;

/** @param {string | undefined} list */
function numbersOf(list) {
  return (list ?? "").split(" ").map(Number);
}

/**
 * @param {Element} element
 * @returns {SvgBox}
 */
function readBox(element) {
  const group = /** @type {SVGGElement} */ (element);
  const [start, samples, depth] = numbersOf(group.dataset.box);
  return { group, label: (group.children[0].textContent ?? "").split("\n")[0], start, samples, depth };
}

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function append(parent, tag, attributes, namespace = picture.namespaceURI) {
  const element = parent.appendChild(document.createElementNS(namespace, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * @param {SvgBox} box
 * @param {number} x
 * @param {number} width
 */
function place(box, x, width) {
  const [, rect, text] = box.group.children;
  const shown = fit(box.label, (width - 2 * padding) / column);
  const [name] = shown.split(" (", 1);
  rect.setAttribute("x", String(x));
  rect.setAttribute("width", String(width - Math.min(1, width / 4)));
  text.setAttribute("x", String(x + padding));
  text.textContent = name;
  if (name !== shown) append(text, "tspan", {}).textContent = shown.slice(name.length);
}

/** @param {SvgBox} target */
function zoom(target) {
  const width = Math.max(picture.getBoundingClientRect().width, NARROWEST_PICTURE);
  const scale = (width - 2 * margin) / target.samples;
  zoomed = target;
  for (const box of boxes) {
    const from = Math.max(box.start - target.start, 0) * scale;
    const to = Math.min(box.start + box.samples - target.start, target.samples) * scale;
    const visible = to - from >= NARROWEST_BOX;
    box.group.style.display = visible ? "" : "none";
    if (!visible) continue;
    box.group.classList.toggle("ancestor", box.depth < target.depth);
    place(box, margin + from, to - from);
  }
}

/**
 * Marks the boxes that match, and says how many samples have one in their stack.
 * @param {string} query
 */
function search(query) {
  const matches = matcherOf(query);
  let matched = 0;
  let countedUpTo = 0;
  picture.classList.toggle("searching", matches !== null);
  if (!matches) return "Click a frame to zoom";
  for (const box of boxes) {
    if (box.group.classList.toggle("match", box !== all && matches(box.label)) && box.start >= countedUpTo) {
      matched += box.samples;
      countedUpTo = box.start + box.samples;
    }
  }
  const bound = picture.querySelector("#omitted") ? "at least " : "";
  return `Matched ${bound}${percent(matched, all.samples)}, ${samplesText(matched)}`;
}

function addSearchField() {
  const corner = append(picture, "svg", { x: "100%", overflow: "visible" });
  const x = -margin - SEARCH_WIDTH;
  const result = append(corner, "text", { id: "matched", x: x - 12, y: 30, "text-anchor": "end" });
  const frame = append(corner, "foreignObject", { x, y: 12, width: SEARCH_WIDTH, height: 28 });
  const attributes = { placeholder: "Search text or /regex/", "aria-label": "Search" };
  const field = /** @type {HTMLInputElement} */ (
    append(frame, "input", attributes, "http://www.w3.org/1999/xhtml")
  );
  const update = () => (result.textContent = search(field.value));
  field.addEventListener("input", update);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      field.value = "";
      update();
      zoom(all);
    } else if (event.key === "/" && event.target !== field) {
      event.preventDefault();
      field.focus();
    }
  });
  update();
}

if (all) {
  picture.classList.add("live");
  picture.removeAttribute("viewBox");
  picture.setAttribute("width", "100%");
  picture.style.minWidth = `${NARROWEST_PICTURE}px`;
  for (const box of boxes) box.group.addEventListener("click", () => zoom(box));
  addEventListener("resize", () => zoom(zoomed));
  addSearchField();
  zoom(all);
}
