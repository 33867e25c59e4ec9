// Draws rows of boxes on a canvas.
import { fit, percent } from "../labels.js";
import { allFrames, functionOf, placeOf } from "./data.js";
import { colorOf, freshContext } from "./dom.js";
import { derived, view } from "./view.js";
import { weights } from "./weights.js";

/**
 * @typedef {import("./boxes.js").Box} Box
 * @typedef {object} Scene
 * @property {Box[][]} rows
 * @property {{from: number, to: number}} span in samples
 * @property {Box} zoomed
 * @property {Box | null} marked under the pointer or the keyboard
 * @typedef {{context: CanvasRenderingContext2D, column: number}} Pen
 */

export const ROW_HEIGHT = 22;
const TEXT_INSET = 5;
const ROUNDED_FROM = 8;

/**
 * @param {Pen} pen
 * @param {Box} box
 * @param {number} x
 * @param {number} y
 * @param {number} width
 */
function paintLabel({ context, column }, box, x, y, width) {
  const frame = allFrames[box.frame];
  const name = frame?.name ?? "all";
  let columns = (width - 2 * TEXT_INSET) / column;
  const shown = fit(name, columns);
  context.fillText(shown, x + TEXT_INSET, y + 14.5);
  if (shown !== name) return;

  // Then the longest form of the place that fits whole, and the share if there is still room.
  const used = context.measureText(`${name} `).width;
  const place = frame ? placeOf(frame, view.byFunction) : "";
  columns -= used / column;
  const forms = [place, place.replace(/^.*\//, ""), view.byFunction ? "" : /:\d+$/.exec(place)?.[0]];
  const form = forms.find((text) => text !== undefined && fit(text, columns) === text) ?? "";
  const share = percent(box.samples, weights.all);
  context.globalAlpha = 0.62;
  context.fillText(form, x + TEXT_INSET + used, y + 14.5);
  if (columns > form.length + share.length + 3)
    context.fillText(share, x + width - TEXT_INSET - share.length * column, y + 14.5);
}

/**
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Box} box
 * @param {number} x
 * @param {number} y
 * @param {number} width
 */
function paintBox(pen, scene, box, x, y, width) {
  const { context } = pen;
  const merged = !box.nodes.length;
  const muted = !box.parent || (derived.matches !== null && (merged || derived.matches[box.frame] < 0));
  const faded = box.depth < scene.zoomed.depth;
  context.globalAlpha = merged ? 0.45 : faded ? 0.3 : 1;
  context.fillStyle = colorOf(muted ? "muted" : allFrames[box.frame].style);
  if (width < ROUNDED_FROM && box !== scene.marked) {
    context.fillRect(x, y, width, ROW_HEIGHT - 1);
    return;
  }
  context.beginPath();
  context.roundRect(x, y, width, ROW_HEIGHT - 1, 3);
  context.fill();
  if (merged) return;
  context.globalAlpha = 1;
  if (box === scene.marked || (!faded && functionOf[box.frame] === view.chosen)) {
    context.lineWidth = box === scene.marked ? 2 : 1;
    const inset = context.lineWidth / 2;
    context.beginPath();
    context.roundRect(x + inset, y + inset, width - 2 * inset, ROW_HEIGHT - 1 - 2 * inset, 2.5);
    context.stroke();
  }
  context.fillStyle = colorOf(muted || faded ? "soft-ink" : "box-ink");
  if (width >= 2 * TEXT_INSET + 3 * pen.column) paintLabel(pen, box, x, y, width);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {HTMLElement} port the element that scrolls
 * @param {Scene} scene
 */
export function paintFlame(canvas, port, scene) {
  const { clientWidth, clientHeight, scrollTop } = port;
  const context = freshContext(canvas, clientWidth, clientHeight);
  const { from, to } = scene.span;
  const scale = (clientWidth + 1) / (to - from);
  const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT));
  canvas.style.height = `${clientHeight}px`;
  context.font = `11.5px ${getComputedStyle(canvas).fontFamily}`;
  context.strokeStyle = colorOf("ink");

  const pen = { context, column: context.measureText("m").width };
  for (const row of scene.rows.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 1)) {
    for (const box of row) {
      const left = Math.round((Math.max(box.start, from) - from) * scale);
      const width = Math.round((Math.min(box.start + box.samples, to) - from) * scale) - left;
      const y = box.depth * ROW_HEIGHT - scrollTop;
      if (width > 0) paintBox(pen, scene, box, left, y, width > 2 ? width - 1 : width);
    }
  }
}
