// A recording, and the part of it that the filters select. Times are microseconds from the first sample.

import { CallTree, Lens, Weights } from './calltree.js';
import { share } from './format.js';

/** @import { PackedTree } from './calltree.js' */
/** @import { Heading } from './shell.js' */
/** @import { Tier } from './tiers.js' */

/** @typedef {{name: string, where: string, program?: boolean}} Fn */

/**
 * @typedef {object} ProfileData
 * @property {Heading} heading
 * @property {{name: string, samples: number, micros: number}[]} events micros is the time that a sample stands for, or 0
 * @property {number} event the one to show first
 * @property {{pid: number, name: string}[]} processes
 * @property {{process: number, tid: number, name: string}[]} threads
 * @property {Tier[]} tiers
 * @property {Fn[]} functions
 * @property {{fn: number[], tier: number[]}} frames
 * @property {PackedTree} calls whose items are frames
 * @property {number} outside the call for samples without program code
 * @property {{step: number[], call: number[], thread: number[], event: number[], weight?: number[]}} samples
 */

/**
 * @typedef {object} Filter
 * @property {number} event
 * @property {number} process or -1 for all
 * @property {number} thread or -1 for all
 * @property {boolean} programOnly
 * @property {number} from the first time selected
 * @property {number} to the first time past the selection
 */

/** The weight of a sample of the mean period, where periods vary. */
const FINE_UNIT = 65536;

export class Profile {
  /** @param {ProfileData} data */
  constructor(data) {
    this.data = data;
    this.tree = new CallTree(data.calls, (frame) => data.frames.fn[frame]);
    this.time = new Float64Array(data.samples.step.length);
    let now = 0;
    data.samples.step.forEach((step, i) => {
      this.time[i] = now += step;
    });
    this.end = now + 1;
    /** @type {Lens[]} */
    this.lenses = [];
  }

  /** @param {boolean} programOnly */
  lens(programOnly) {
    const { functions, outside } = this.data;
    return this.lenses[Number(programOnly)] ??=
      programOnly ? new Lens(this.tree, (fn) => Boolean(functions[fn].program), outside) : new Lens(this.tree);
  }

  /**
   * Returns how many samples of the mean period a sample stands for.
   * @param {number} sample
   */
  weightOf(sample) {
    const { weight } = this.data.samples;
    return weight ? weight[sample] / FINE_UNIT : 1;
  }

  /** @param {number} call */
  tierOf(call) {
    return this.data.frames.tier[this.tree.item[call]];
  }

  /**
   * Returns the samples of a filter's event and threads, at any time.
   * @param {Pick<Filter, 'event' | 'process' | 'thread'>} filter
   */
  samplesOf({ event, process, thread }) {
    const { samples, threads } = this.data;
    const kept = threads.map((t, i) => (thread < 0 || i === thread) && (process < 0 || t.process === process));
    const found = new Int32Array(this.time.length);
    let n = 0;
    for (let i = 0; i < found.length; i++) if (samples.event[i] === event && kept[samples.thread[i]]) found[n++] = i;
    return found.subarray(0, n);
  }
}

export class Selection {
  /**
   * @param {Profile} profile
   * @param {Filter} filter
   */
  constructor(profile, filter) {
    const { samples, functions } = profile.data;
    this.profile = profile;
    this.filter = filter;
    /** The samples that pass every filter but the time range. */
    this.anyTime = profile.samplesOf(filter);
    const lens = profile.lens(filter.programOnly);
    const self = new Float64Array(profile.tree.size);
    for (const i of this.anyTime) {
      if (profile.time[i] >= filter.from && profile.time[i] < filter.to) {
        self[lens.owner[samples.call[i]]] += profile.weightOf(i);
      }
    }
    this.weights = new Weights(lens, self);
    this.byFunction = this.weights.tally(functions.length, (call) => profile.tree.fn[call]);
  }

  /** @param {number} weight */
  share(weight) {
    return share(weight, this.weights.sum);
  }

  /** Returns, for each function that has samples of its own, their weight by tier. */
  selfByTier() {
    const { tree, data } = this.profile;
    /** @type {Map<number, number[]>} */
    const mixes = new Map();
    this.weights.self.forEach((weight, call) => {
      if (weight === 0) return;
      const mix = mixes.get(tree.fn[call]) ?? data.tiers.map(() => 0);
      mix[this.profile.tierOf(call)] += weight;
      mixes.set(tree.fn[call], mix);
    });
    return mixes;
  }
}
