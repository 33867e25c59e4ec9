// Building the page's elements. Text only ever goes in as text.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} className
 * @param {() => void} action
 * @param {...(Node | string)} children
 */
export function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", action);
  return made;
}

/** @param {string} style */
export function swatch(style) {
  return element("i", `swatch ${style}`);
}

/**
 * @param {string} style
 * @param {number} share from 0 to 1
 */
export function segment(style, share) {
  const made = element("i", `segment ${style}`);
  made.style.width = `${100 * share}%`;
  return made;
}

/**
 * Wires up a group of buttons, of which one is pressed.
 * @param {string} id
 * @param {(value: string) => void} choose
 * @returns {(value: string) => void} shows which one that is
 */
export function makeSwitch(id, choose) {
  const choices = byId(id).querySelectorAll("button");
  for (const choice of choices)
    choice.addEventListener(
      "click",
      () => choice.getAttribute("aria-pressed") !== "true" && choose(choice.value),
    );
  return (value) => {
    for (const choice of choices) choice.setAttribute("aria-pressed", String(choice.value === value));
  };
}

/** @type {Map<string, string>} */
const knownColors = new Map();

/**
 * The colour that the style sheet gives to some classes, for a canvas.
 * @param {string} style
 */
export function colorOf(style) {
  let color = knownColors.get(style);
  if (!color) {
    const probe = document.body.appendChild(swatch(style));
    color = getComputedStyle(probe).color;
    knownColors.set(style, color);
    probe.remove();
  }
  return color;
}

export function forgetColors() {
  knownColors.clear();
}

/**
 * Clears a canvas, at the screen's resolution, for drawing in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshContext(canvas, width, height) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}
