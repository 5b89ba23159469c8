// What the reader has chosen. Views change it here, and redraw when it changes.

import { Selection } from './profile.js';
import { findFunctions } from './shell.js';

/** @import { Filter, Profile } from './profile.js' */
/** @import { Order } from './table.js' */

/**
 * @typedef {object} State all that the address holds
 * @property {string} view
 * @property {Filter} filter
 * @property {{from: number, to: number}} span the times that the timeline is spread over
 * @property {string} query
 * @property {number} chosen a function, or -1
 * @property {boolean} inverted
 * @property {number[]} zoom the functions down to the zoomed box. A filter may hide some, and they come back without it
 * @property {number[]} invertedZoom
 * @property {Record<string, string>} orders of the tables that the reader has sorted
 * @property {number} version of the chosen function, or -1 for its hottest
 * @property {boolean} onlyVersion the source counts no other
 */

/**
 * @typedef {object} Manner how a change came about
 * @property {string} [gesture] changes in a row with the same gesture are one step for Back
 * @property {boolean} [amends] it belongs to the change before it
 * @property {boolean} [reveal] the selected function must come into sight
 * @property {boolean} [focus] the keyboard moves on to it
 */

/**
 * @param {Profile} profile
 * @returns {State}
 */
export function firstState({ data, end }) {
  return {
    view: 'flame', filter: { event: data.event, threads: null, programOnly: Boolean(data.programFirst), from: 0, to: end },
    span: { from: 0, to: end }, query: '', chosen: -1, inverted: false, zoom: [], invertedZoom: [],
    orders: {}, version: -1, onlyVersion: false,
  };
}

export class Store {
  /**
   * @param {Profile} profile
   * @param {State} state
   */
  constructor(profile, state) {
    this.profile = profile;
    this.state = state;
    this.selection = new Selection(profile, state.filter);
    /** The functions that the search finds, or null without a search. */
    this.matches = findFunctions(profile.data.functions, state.query);
    /** @type {(manner: Manner) => void} */
    this.onChange = () => {};
  }

  /** The function that the reader chose, or -1 if the filters leave it no samples. */
  get chosen() {
    return this.selection.byFunction.total[this.state.chosen] > 0 ? this.state.chosen : -1;
  }

  /** The chosen function, or else the hottest; -1 if there are no samples. */
  get fn() {
    return this.chosen >= 0 ? this.chosen : this.selection.hottest[0]?.fn ?? -1;
  }

  /** The matches that have samples, those with the most first. */
  get found() {
    const { total } = this.selection.byFunction;
    return [...total.keys()].filter((fn) => total[fn] > 0 && this.matches?.[fn]).sort((a, b) => total[b] - total[a]);
  }

  /**
   * @param {Partial<State>} change
   * @param {Manner} manner
   */
  change(change, manner = {}) {
    const before = this.state;
    const another = change.chosen !== undefined && change.chosen !== before.chosen;
    this.state = { ...before, version: another ? -1 : before.version, ...change };
    const { filter, query } = this.state;
    if (JSON.stringify(filter) !== JSON.stringify(before.filter)) this.selection = new Selection(this.profile, filter);
    if (query !== before.query) this.matches = findFunctions(this.profile.data.functions, query);
    this.onChange(manner);
  }

  /**
   * @param {Partial<Filter>} change
   * @param {Manner} [manner]
   */
  filter(change, manner) {
    const filter = { ...this.state.filter, ...change };
    const { span } = this.state;
    const inSight = filter.from >= span.from && filter.to <= span.to;
    this.change({ filter, span: inSight ? span : { from: 0, to: this.profile.end } }, manner);
  }

  /**
   * Returns where a table keeps its order.
   * @param {string} table
   * @returns {Order}
   */
  orderOf(table) {
    return {
      get: () => this.state.orders[table] ?? '',
      set: (order) => this.change({ orders: { ...this.state.orders, [table]: order } }),
    };
  }

  /**
   * Selects the next match or the one before, starting at the one with the most samples.
   * @param {1 | -1} step
   */
  chooseMatch(step) {
    const { found } = this;
    const at = found.indexOf(this.chosen);
    if (found.length > 0) this.choose(found[at < 0 ? 0 : (at + step + found.length) % found.length], { gesture: 'search', reveal: true });
  }

  /**
   * @param {number} fn
   * @param {Manner} [manner]
   */
  choose(fn, manner) {
    this.change({ chosen: fn }, manner);
  }

  /**
   * Goes to a function in a view, and takes the keyboard along.
   * @param {number} fn
   */
  open(fn, view = 'code') {
    this.change({ view, chosen: fn }, { reveal: true, focus: true });
  }
}
