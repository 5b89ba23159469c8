// What the reader has chosen. Views change it here, and redraw when it changes.

import { Selection } from './profile.js';
import { findFunctions } from './shell.js';

/** @import { Filter, Profile } from './profile.js' */

export class Store {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.selection = new Selection(profile, {
      event: profile.data.event, process: -1, thread: -1, programOnly: false, from: 0, to: profile.end,
    });
    /** The selected function, or -1. */
    this.chosen = -1;
    /** @type {Uint8Array | null} the functions that the search finds */
    this.matches = null;
    /** @type {() => void} */
    this.onChange = () => {};
  }

  /** The selected function, or else the hottest; -1 if there are no samples. */
  get fn() {
    if (this.chosen >= 0) return this.chosen;
    const { self } = this.selection.byFunction;
    return self.reduce((best, weight, fn) => (weight > (self[best] ?? 0) ? fn : best), -1);
  }

  /** @param {Partial<Filter>} change */
  filter(change) {
    this.selection = new Selection(this.profile, { ...this.selection.filter, ...change });
    this.onChange();
  }

  /** @param {string} query */
  search(query) {
    this.matches = findFunctions(this.profile.data.functions, query);
    this.onChange();
  }

  /** Selects the match that has the most samples, or the next one if a match is selected. */
  chooseMatch() {
    const { total } = this.selection.byFunction;
    const found = [...total.keys()].filter((fn) => total[fn] > 0 && this.matches?.[fn]).sort((a, b) => total[b] - total[a]);
    if (found.length > 0) this.choose(found[(found.indexOf(this.chosen) + 1) % found.length]);
  }

  /** @param {number} fn */
  choose(fn) {
    this.chosen = fn;
    this.onChange();
  }

  /**
   * Goes to a function's source and machine code.
   * @param {number} fn
   */
  open(fn) {
    location.hash = 'code';
    this.choose(fn);
  }
}
