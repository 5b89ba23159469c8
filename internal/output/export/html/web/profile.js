// A recording, and the part of it that the filters select. Times are microseconds from the first sample.

import { CallTree, Lens, Weights } from './calltree.js';
import { count, sampleCount, seconds, share } from './format.js';
import { lanesOf } from './lanes.js';

/** @import { PackedTree } from './calltree.js' */
/** @import { Lane } from './lanes.js' */
/** @import { Heading } from './shell.js' */
/** @import { Tier } from './tiers.js' */

/** @typedef {{name: string, where: string, program?: boolean}} Fn */

/**
 * @typedef {object} ProfileData
 * @property {Heading[]} headings by event
 * @property {{name: string, samples: number, micros: number, blocked?: boolean}[]} events micros is the time that a sample stands for, or 0
 * @property {number} event the one to show first
 * @property {{pid: number, name: string}[]} processes
 * @property {{process: number, tid: number, name: string}[]} threads
 * @property {Tier[]} tiers
 * @property {Fn[]} functions
 * @property {{fn: number[], tier: number[]}} frames
 * @property {PackedTree} calls whose items are frames
 * @property {number} outside the call for samples without program code
 * @property {boolean} [programFirst] the page opens with the program's code only
 * @property {{step: number[], call: number[], thread: number[], event: number[], weight?: number[]}} samples
 */

/**
 * @typedef {object} Filter
 * @property {number} event
 * @property {number[] | null} threads ascending, or null for all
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
    /** @type {Lane[][]} */
    this.lanesByEvent = [];
  }

  /** @param {number} event */
  lanes(event) {
    return this.lanesByEvent[event] ??= lanesOf(this, event);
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
   * @param {Pick<Filter, 'event' | 'threads'>} filter
   */
  samplesOf({ event, threads }) {
    const { samples } = this.data;
    const kept = new Uint8Array(this.data.threads.length).fill(Number(!threads));
    for (const thread of threads ?? []) kept[thread] = 1;
    const found = new Int32Array(this.time.length);
    let n = 0;
    for (let i = 0; i < found.length; i++) if (samples.event[i] === event && kept[samples.thread[i]]) found[n++] = i;
    return found.subarray(0, n);
  }

  /**
   * Returns the weight of each thread in a filter's event and time.
   * @param {Pick<Filter, 'event' | 'from' | 'to'>} filter
   */
  byThread({ event, from, to }) {
    const { samples, threads } = this.data;
    const weights = new Float64Array(threads.length);
    for (let i = 0; i < this.time.length && this.time[i] < to; i++) {
      if (samples.event[i] === event && this.time[i] >= from) weights[samples.thread[i]] += this.weightOf(i);
    }
    return weights;
  }
}

export class Selection {
  /**
   * @param {Profile} profile
   * @param {Filter} filter
   */
  constructor(profile, filter) {
    const { samples, functions, outside } = profile.data;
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
    /** The weight of the samples that have no frame left. No view lists them. */
    this.outside = self[outside];
    self[outside] = 0;
    this.weights = new Weights(lens, self);
    /** What shares are of. */
    this.whole = this.weights.sum + this.outside;
    this.byFunction = this.weights.tally(functions.length, (call) => profile.tree.fn[call]);
    /** The weight of every thread in the selected time, picked or not. */
    this.byThread = profile.byThread(filter);
    this.event = profile.data.events[filter.event];
    /** @type {{fn: number, weight: number}[] | null} */
    this.ranking = null;
  }

  /** The program's functions by their time, with that of the native code that they call. Without any, all functions. */
  get hottest() {
    if (this.ranking) return this.ranking;
    const { tree, data: { functions, outside } } = this.profile;
    const { owner } = this.profile.lens(true);
    const own = new Float64Array(functions.length);
    this.weights.self.forEach((weight, call) => {
      if (owner[call] !== outside) own[tree.fn[owner[call]]] += weight;
    });
    const weights = own.some((weight) => weight > 0) ? own : this.byFunction.self;
    this.ranking = [...weights.keys()].filter((fn) => weights[fn] > 0).map((fn) => ({ fn, weight: weights[fn] }));
    return this.ranking.sort((a, b) => b.weight - a.weight);
  }

  /**
   * Spells a weight in samples, or in seconds if it is blocked time.
   * @param {number} weight
   */
  amount(weight) {
    return this.event?.blocked ? seconds(weight * this.event.micros) : sampleCount(weight);
  }

  /**
   * The same for a table's cell.
   * @param {number} weight
   */
  figure(weight) {
    return this.event?.blocked ? this.amount(weight) : count(weight);
  }

  /** @param {number} weight */
  share(weight) {
    return share(weight, this.whole);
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
