// The tree of stacks, and sums over it. Calls are numbered in preorder, so a subtree is a run of numbers.

/** @typedef {{item: number[], rise: number[]}} PackedTree */

export class CallTree {
  /**
   * @param {PackedTree} packed
   * @param {(item: number) => number} functionOf
   */
  constructor({ item, rise }, functionOf) {
    const size = item.length;
    this.size = size;
    this.item = item;
    this.fn = new Int32Array(size);
    /** Each call's caller, or -1. */
    this.parent = new Int32Array(size);
    /** The first call past each one's subtree. */
    this.end = new Int32Array(size).fill(size);
    for (let call = 0; call < size; call++) {
      let parent = call - 1;
      for (let left = rise[call]; left > 0; left--) {
        this.end[parent] = call;
        parent = this.parent[parent];
      }
      this.parent[call] = parent;
      this.fn[call] = functionOf(item[call]);
    }
  }
}

/** Says which calls are shown. A hidden call's samples go to its nearest shown caller. */
export class Lens {
  /**
   * @param {CallTree} tree
   * @param {(fn: number) => boolean} shows
   * @param {number} outside the root for samples that have no shown call
   */
  constructor(tree, shows = () => true, outside = -1) {
    this.tree = tree;
    /** The call itself if it is shown, or else the one that stands in for it. */
    this.owner = new Int32Array(tree.size);
    /** The nearest shown caller, or -1. */
    this.caller = new Int32Array(tree.size);
    for (let call = 0; call < tree.size; call++) {
      const parent = tree.parent[call];
      const above = parent < 0 ? outside : this.owner[parent];
      this.owner[call] = shows(tree.fn[call]) ? call : above;
      this.caller[call] = above === outside ? -1 : above;
    }
  }
}

/** How much of a set of samples ends at each call, and how much passes through it. */
export class Weights {
  /**
   * @param {Lens} lens
   * @param {Float64Array} self by call; zero for the hidden ones
   */
  constructor(lens, self) {
    const { parent, size } = lens.tree;
    this.lens = lens;
    this.self = self;
    this.total = self.slice();
    this.sum = 0;
    for (let call = size - 1; call >= 0; call--) {
      if (parent[call] < 0) this.sum += this.total[call];
      else this.total[parent[call]] += this.total[call];
    }
  }

  /**
   * Adds up the shown calls by a key. A sample counts once in a key's total, however often its stack holds it.
   * @param {number} keys how many there are
   * @param {(call: number) => number} keyOf returns -1 to skip a call
   */
  tally(keys, keyOf) {
    const { owner, tree: { end, size } } = this.lens;
    const self = new Float64Array(keys);
    const total = new Float64Array(keys);
    const coveredTo = new Int32Array(keys);
    for (let call = 0; call < size; call = this.total[call] > 0 ? call + 1 : end[call]) {
      const key = owner[call] === call ? keyOf(call) : -1;
      if (key < 0) continue;
      self[key] += this.self[call];
      if (call >= coveredTo[key]) {
        total[key] += this.total[call];
        coveredTo[key] = end[call];
      }
    }
    return { self, total };
  }

  /**
   * Returns the weight of the stacks that hold any of the marked functions.
   * @param {Uint8Array} marked
   */
  holding(marked) {
    const { fn } = this.lens.tree;
    return this.tally(1, (call) => marked[fn[call]] - 1).total[0];
  }
}
