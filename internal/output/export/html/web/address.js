// Keeps the state in the address, so that a link, a reload and Back all give the same view.
// Functions go by their names, which still mean the same after the report is written anew.

import { firstState } from './store.js';

/** @import { Profile } from './profile.js' */
/** @import { Manner, State } from './store.js' */

/**
 * Returns a few letters that stand for a name, since a zoom may be hundreds of names deep.
 * @param {string} name
 */
function digest(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 131 + name.charCodeAt(i)) % (36 ** 8 - 1);
  return hash.toString(36);
}

/**
 * Spells ascending numbers as runs, such as 0-3.7.
 * @param {number[]} numbers
 */
function spellRuns(numbers) {
  return numbers.map((n, i) => {
    if (numbers[i - 1] !== n - 1) return i > 0 ? `.${n}` : `${n}`;
    return numbers[i + 1] === n + 1 ? '' : `-${n}`;
  }).join('');
}

/**
 * @param {string} text
 * @param {number} limit the first number that is too large
 */
function readRuns(text, limit) {
  const runs = [...text.matchAll(/(\d+)(?:-(\d+))?/g)].map(([, first, last]) => [Number(first), Number(last ?? first)]);
  const numbers = [...Array(limit).keys()].filter((n) => runs.some(([first, last]) => n >= first && n <= last));
  return numbers.length > 0 ? numbers : null;
}

/**
 * @param {string} text
 * @param {number} end
 */
function readRange(text, end) {
  const [from, to] = text.split('-').map(Number);
  return from >= 0 && from < Math.min(to, end) ? { from, to: Math.min(to, end) } : { from: 0, to: end };
}

export class Address {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    /** That of the last change. */
    this.gesture = '';
    this.keyRepeats = false;
    /** @type {State | null} */
    this.postponed = null;
    // Browsers refuse to change the address as fast as a held key repeats.
    addEventListener('keydown', ({ repeat }) => {
      this.keyRepeats = repeat;
    }, true);
    addEventListener('popstate', () => {
      this.gesture = '';
    });
    addEventListener('keyup', () => {
      this.keyRepeats = false;
      if (this.postponed) this.write(this.postponed, { amends: true });
    }, true);
  }

  /** @param {State} state */
  fields({ filter, span, query, chosen, inverted, zoom, invertedZoom, orders, version, onlyVersion }) {
    const { events, functions } = this.profile.data;
    /** @param {number[]} path */
    const spellPath = (path) => path.map((fn) => digest(functions[fn].name)).join('.');
    return Object.entries({
      event: events[filter.event]?.name ?? '', threads: spellRuns(filter.threads ?? []), program: filter.programOnly ? '1' : '0',
      time: `${filter.from}-${filter.to}`, span: `${span.from}-${span.to}`, search: query, function: functions[chosen]?.name ?? '',
      inverted: inverted ? '1' : '', zoom: spellPath(zoom), 'inverted-zoom': spellPath(invertedZoom),
      sort: Object.entries(orders).map((pair) => pair.join('_')).join('.'), version: String(version + 1), 'only-version': onlyVersion ? '1' : '',
    });
  }

  /** @param {State} state */
  spell(state) {
    const usual = this.fields(firstState(this.profile));
    const fields = String(new URLSearchParams(this.fields(state).filter(([, value], i) => value !== usual[i][1])));
    return `#${state.view}${fields && '?'}${fields}`;
  }

  /**
   * Whatever in the address does not fit this recording is left as it is at first.
   * @returns {State}
   */
  read() {
    const { data: { events, event, functions, threads, programFirst }, end } = this.profile;
    const [view, ...rest] = location.hash.slice(1).split('?');
    const fields = new URLSearchParams(rest.join('?'));
    /** @param {string} name */
    const field = (name) => fields.get(name) ?? '';
    const byDigest = new Map(field('zoom') || field('inverted-zoom') ? functions.map(({ name }, fn) => [digest(name), fn]) : []);
    /** @param {string} name */
    const path = (name) => field(name).split('.').flatMap((step) => byDigest.get(step) ?? []);
    const named = events.findIndex(({ name }) => name === field('event'));
    return {
      view: /^\w+$/.test(view) ? view : 'flame',
      filter: {
        event: named < 0 ? event : named, threads: readRuns(field('threads'), threads.length),
        programOnly: (field('program') === '1' || (programFirst === true && field('program') !== '0')) && functions.some((fn) => fn.program), ...readRange(field('time'), end),
      },
      span: readRange(field('span'), end), query: field('search'), chosen: functions.findIndex(({ name }) => name === field('function')),
      inverted: field('inverted') === '1', zoom: path('zoom'), invertedZoom: path('inverted-zoom'),
      orders: Object.fromEntries([...field('sort').matchAll(/([a-z]+)_(-?[a-z]+)/g)].map(([, table, order]) => [table, order])),
      version: Number(/^\d+$/.exec(field('version'))?.[0] ?? 0) - 1, onlyVersion: field('only-version') === '1',
    };
  }

  /**
   * @param {State} state
   * @param {Manner} manner
   */
  write(state, { gesture = '', amends = false }) {
    const continues = amends || (gesture !== '' && gesture === this.gesture);
    this.postponed = continues && this.keyRepeats ? state : null;
    const hash = this.spell(state);
    if (this.postponed || hash === this.spell(this.read())) return;
    if (!amends) this.gesture = gesture;
    if (continues) history.replaceState(null, '', hash);
    else history.pushState(null, '', hash);
  }
}
