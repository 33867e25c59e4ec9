// The boxes of the flame graph. A box merges nodes of the call tree, and finds its children only when it
// is wide enough to show them, so that a view costs what is seen of it.
import { functionAndKindOf, stacks, tree } from "./data.js";
import { view } from "./view.js";
import { weights } from "./weights.js";

export class Box {
  start = 0; // in samples
  samples = 0;
  /** @type {number[]} */
  nodes = [];
  /** @type {number[]} */
  nodeSamples = [];
  /** @type {Box[] | null} */
  #children = null;

  /**
   * @param {Box | null} parent
   * @param {number} frame -1 for the root
   */
  constructor(parent, frame) {
    this.parent = parent;
    this.frame = frame;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }

  static root() {
    const root = new Box(null, -1);
    root.nodes = [0];
    root.samples = weights.all;
    return root;
  }

  /** The widest first. */
  get children() {
    return (this.#children ??= this.#findChildren());
  }

  #findChildren() {
    /** @type {Map<number, Box>} */
    const found = new Map();
    this.#step((node, samples) => {
      const frame = view.byFunction ? functionAndKindOf[tree.frame[node]] : tree.frame[node];
      const child = found.get(frame) ?? new Box(this, frame);
      found.set(frame, child);
      child.nodes.push(node);
      child.nodeSamples.push(samples);
      child.samples += samples;
    });
    const children = [...found.values()].sort((a, b) => b.samples - a.samples || a.frame - b.frame);
    children.reduce((start, child) => (child.start = start) + child.samples, this.start);
    return children;
  }

  /**
   * Visits the nodes one row down: callees, or in the inverted view callers.
   * @param {(node: number, samples: number) => void} visit
   */
  #step(visit) {
    if (!view.inverted) {
      for (const node of this.nodes)
        for (let child = node + 1; child < tree.end[node]; child = tree.end[child])
          if (weights.ofNode[child]) visit(child, weights.ofNode[child]);
    } else if (this.parent) {
      this.nodes.forEach((node, i) => tree.parent[node] && visit(tree.parent[node], this.nodeSamples[i]));
    } else {
      weights.ofStack.forEach((samples, stack) => samples && visit(stacks.node[stack], samples));
    }
  }

  /**
   * The box with the same frames above it in another graph, or the nearest to that.
   * @param {Box} root
   */
  counterpartIn(root) {
    const path = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) path.push(box.frame);
    let nearest = root;
    for (const frame of path.reverse()) {
      const next = nearest.children.find((child) => child.frame === frame);
      if (!next) break;
      nearest = next;
    }
    return nearest;
  }
}

/**
 * The boxes that overlap the samples from `from` to `to`, by depth. The children of a box that are too
 * narrow come as one box without nodes.
 * @param {Box} root
 * @param {{from: number, to: number}} span
 * @param {number} narrowest in samples
 */
export function rowsOf(root, { from, to }, narrowest) {
  const rows = [];
  for (let row = root.samples ? [root] : []; row.length;) {
    rows.push(row);
    row = row.flatMap((box) => (box.nodes.length ? visibleChildren(box, from, to, narrowest) : []));
  }
  return rows;
}

/**
 * @param {Box} box
 * @param {number} from
 * @param {number} to
 * @param {number} narrowest
 */
function visibleChildren(box, from, to, narrowest) {
  const visible = [];
  for (const child of box.children) {
    if (child.start >= to) break;
    if (child.samples < narrowest) {
      const last = box.children[box.children.length - 1];
      const rest = new Box(box, child.frame);
      rest.start = child.start;
      rest.samples = last.start + last.samples - child.start;
      if (rest.samples >= narrowest && rest.start + rest.samples > from) visible.push(rest);
      break;
    }
    if (child.start + child.samples > from) visible.push(child);
  }
  return visible;
}
