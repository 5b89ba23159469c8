// The fields for typing a time range.

import { h } from './dom.js';
import { duration } from './format.js';

/** @import { Store } from './store.js' */

/** @type {Record<string, number>} */
const MICROS = { '': 1e3, us: 1, µs: 1, ms: 1e3, s: 1e6, m: 60e6, min: 60e6 };

/**
 * Reads a time such as 250 or 1.5s. It returns NaN for anything else.
 * @param {string} text
 */
function readTime(text) {
  const [, number, unit] = /^(\d+\.?\d*|\.\d+)\s*([a-zµ]*)$/.exec(text.toLowerCase()) ?? [];
  return Math.round(Number(number) * MICROS[unit]);
}

/** @param {Store} store */
export function rangeFields(store) {
  const { end } = store.profile;
  const problem = h('span', { id: 'range-problem', class: 'problem', role: 'alert' });
  const sides = /** @type {const} */ (['from', 'to']);
  const fields = sides.map((side) => h('input', {
    id: side, type: 'text', 'aria-label': `Time range: ${side}, in milliseconds or with a unit`,
    change: (/** @type {Event} */ event) => enter(side, /** @type {HTMLInputElement} */ (event.target)),
  }));

  /**
   * @param {'from' | 'to'} side
   * @param {HTMLInputElement} field
   */
  function enter(side, field) {
    const text = field.value.trim();
    const time = text === '' ? { from: 0, to: end }[side] : readTime(text);
    const ending = `The recording ends at ${duration(end)}.`;
    /** @param {string} why */
    const refuse = (why) => {
      field.ariaInvalid = 'true';
      problem.textContent = why;
    };
    if (Number.isNaN(time)) return refuse('Type a time such as 250 or 1.5s.');
    if (side === 'from' && time >= end) return refuse(ending);
    if (side === 'to' && time === 0) return refuse('The range must end after 0.');
    // The other end gives way, since it is typed next.
    const { from, to } = store.state.filter;
    if (side === 'from') store.filter({ from: time, to: time < to ? to : end });
    else store.filter({ from: from < time ? from : 0, to: Math.min(time, end) });
    if (time > end) problem.textContent = ending;
  }

  return {
    elements: [h('span', { class: 'range' }, fields[0], '–', fields[1], 'ms'), problem],
    render() {
      problem.textContent = '';
      fields.forEach((field, i) => {
        field.value = String(store.state.filter[sides[i]] / 1000);
        field.ariaInvalid = null;
      });
    },
  };
}
