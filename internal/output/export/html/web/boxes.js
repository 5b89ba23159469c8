// The boxes of a flame graph. A box gathers the calls that have the same functions on their path.
// Children are worked out when first drawn: a whole inverted tree would be too large to build.

/** @import { Weights } from './calltree.js' */

export class Box {
  /**
   * @param {Weights} weights
   * @param {boolean} inverted
   * @param {Box | null} parent
   * @param {number} fn -1 for the root
   * @param {number} depth
   */
  constructor(weights, inverted, parent = null, fn = -1, depth = 0) {
    this.weights = weights;
    this.inverted = inverted;
    this.parent = parent;
    this.fn = fn;
    this.depth = depth;
    this.weight = parent ? 0 : weights.sum;
    /** The weight to the left of this box. */
    this.start = 0;
    /** @type {number[]} */
    this.calls = [];
    /** @type {number[]} When inverted, the leaf that each call was reached from. */
    this.leaves = [];
    /** @type {Box[] | null} */
    this.known = null;
  }

  /** @returns {Box[]} the heaviest first */
  get children() {
    if (this.known) return this.known;
    const { lens: { owner, caller, tree }, self, total } = this.weights;
    /** @type {Map<number, Box>} */
    const byFunction = new Map();
    /** @type {(call: number, weight: number) => Box} */
    const add = (call, weight) => {
      const fn = tree.fn[call];
      let box = byFunction.get(fn);
      if (!box) byFunction.set(fn, box = new Box(this.weights, this.inverted, this, fn, this.depth + 1));
      box.calls.push(call);
      box.weight += weight;
      return box;
    };
    if (!this.inverted) {
      for (const above of this.parent ? this.calls : [-1]) {
        const end = above < 0 ? tree.size : tree.end[above];
        for (let call = above + 1; call < end;) {
          const shown = owner[call] === call;
          if (shown && total[call] > 0) add(call, total[call]);
          call = shown || total[call] === 0 ? tree.end[call] : call + 1;
        }
      }
    } else if (this.parent) {
      this.leaves.forEach((leaf, i) => {
        const call = caller[this.calls[i]];
        if (call >= 0) add(call, self[leaf]).leaves.push(leaf);
      });
    } else {
      for (let call = 0; call < tree.size; call++) if (self[call] > 0) add(call, self[call]).leaves.push(call);
    }
    this.known = [...byFunction.values()].sort((a, b) => b.weight - a.weight || a.fn - b.fn);
    let start = this.start;
    for (const child of this.known) {
      child.start = start;
      start += child.weight;
    }
    return this.known;
  }

  /**
   * Returns what the i-th of this box's calls weighs in a set of samples.
   * @param {number} i
   * @param {Weights} weights
   */
  weightOf(i, weights = this.weights) {
    return this.inverted ? weights.self[this.leaves[i]] : weights.total[this.calls[i]];
  }

  /**
   * Returns what the box weighs in another set of samples.
   * @param {Weights} weights
   */
  weightIn(weights) {
    return this.parent ? this.calls.reduce((sum, _, i) => sum + this.weightOf(i, weights), 0) : weights.sum;
  }

  /** The weight of the samples that end in this box's function, here. */
  get self() {
    if (this.inverted) return this.depth === 1 ? this.weight : 0;
    return this.calls.reduce((sum, call) => sum + this.weights.self[call], 0);
  }

  /** @returns {Box[]} from the root down to this box */
  get path() {
    /** @type {Box[]} */
    const path = [this];
    for (let box = this.parent; box; box = box.parent) path.push(box);
    return path.reverse();
  }

  /**
   * Returns a heavy box of a function below this one, if it has any.
   * @param {number} fn
   * @returns {Box | undefined}
   */
  find(fn) {
    const steps = this.inverted ? this.stepsToCaller(fn) : this.stepsToCallee(fn);
    return steps?.reduce((/** @type {Box | undefined} */ box, step) => box?.children.find((child) => child.fn === step), this);
  }

  /**
   * Returns the functions from here down to a function's heaviest call.
   * @param {number} fn
   */
  stepsToCallee(fn) {
    const { lens: { owner, caller, tree }, total } = this.weights;
    let [best, top] = [-1, -1];
    for (const above of this.parent ? this.calls : [-1]) {
      const end = above < 0 ? tree.size : tree.end[above];
      for (let call = above + 1; call < end; call = total[call] > 0 ? call + 1 : tree.end[call]) {
        if (tree.fn[call] === fn && owner[call] === call && total[call] > (total[best] ?? 0)) [best, top] = [call, above];
      }
    }
    if (best < 0) return null;
    const steps = [];
    for (let call = best; call !== top; call = caller[call]) steps.push(tree.fn[call]);
    return steps.reverse();
  }

  /**
   * The same in an inverted graph, where a box right below this one comes first.
   * @param {number} fn
   */
  stepsToCaller(fn) {
    const { caller, tree } = this.weights.lens;
    if (this.children.some((child) => child.fn === fn)) return [fn];
    for (const start of this.children.flatMap((child) => child.calls)) {
      const steps = [];
      for (let call = start; call >= 0; call = caller[call]) {
        steps.push(tree.fn[call]);
        if (tree.fn[call] === fn) return steps;
      }
    }
    return null;
  }

  /**
   * Goes down through some functions. It passes over those that are not there, and over others in between.
   * @param {number[]} steps
   */
  descend(steps) {
    return steps.reduce((/** @type {Box} */ box, fn) => box.children.find((child) => child.fn === fn) ?? box.find(fn) ?? box, this);
  }

  /**
   * Follows the path of another tree's box down from this root, as far as it goes here.
   * @param {Box} other
   */
  follow(other) {
    /** @type {Box[]} */
    const path = [this];
    for (const step of other.inverted === this.inverted ? other.path.slice(1) : []) {
      const next = path[path.length - 1].children.find((child) => child.fn === step.fn);
      if (!next) break;
      path.push(next);
    }
    return path[path.length - 1];
  }
}
