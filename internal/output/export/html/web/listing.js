// A listing of source lines or instructions, with the samples of each.

import { fill, h } from './dom.js';
import { count, share } from './format.js';
import { stepRows } from './table.js';

/** @import { Child } from './dom.js' */
/** @import { Selection } from './profile.js' */

/**
 * @typedef {object} Row
 * @property {string} label a line's number, or an instruction's offset
 * @property {Child[]} content
 * @property {string} place names a line of source; rows with the same place are linked. Empty if unknown
 * @property {number} self
 * @property {number} total
 */

/**
 * Adds up the selected samples by row.
 * @param {Selection} selection
 * @param {number} rows how many there are
 * @param {Iterable<[number, number]>} pairs a frame and its row
 */
export function tallyRows({ profile, weights }, rows, pairs) {
  const rowOf = new Int32Array(profile.data.frames.fn.length).fill(-1);
  for (const [frame, row] of pairs) rowOf[frame] = row;
  return weights.tally(rows, (call) => rowOf[profile.tree.item[call]]);
}

/**
 * @param {number[]} flat
 * @returns {[number, number][]}
 */
export function pairsOf(flat) {
  return Array.from({ length: flat.length / 2 }, (_, i) => [flat[2 * i], flat[2 * i + 1]]);
}

export class Listing {
  /**
   * @param {string} id
   * @param {[string, string]} heads of the label and the content
   * @param {(place: string) => void} pick
   */
  constructor(id, heads, pick) {
    this.pick = pick;
    this.heads = heads;
    /** @type {{row: Row, line: HTMLElement}[]} */
    this.lines = [];
    this.notes = h('div', { class: 'notes' });
    this.scroller = h('div', { class: 'scroller' });
    this.element = h('div', { id, class: 'column' }, this.notes, this.scroller);
  }

  /**
   * @param {number} whole the weight that shares are of
   * @param {string[]} notes
   * @param {(Row | string)[]} rows a string is a line between them
   */
  show(whole, notes, rows) {
    const hottest = rows.reduce((most, row) => (typeof row === 'string' ? most : Math.max(most, row.self, row.total / 4)), 0);
    this.lines = [];
    const body = h('tbody');
    for (const row of rows) {
      if (typeof row === 'string') {
        body.append(h('tr', { class: 'gap' }, h('td', { colspan: '4' }), h('td', {}, row)));
        continue;
      }
      const heat = h('td', { class: 'heat' }, row.self > 0 && share(row.self, whole));
      if (row.self > 0) heat.style.setProperty('--heat-width', `${Math.max(100 * row.self / hottest, 2)}%`);
      const line = h('tr', { tabindex: this.lines.length === 0 ? '0' : '-1', class: row.total > 0 ? 'sampled' : '' }, heat,
        h('td', { class: 'self' }, row.self > 0 && count(row.self)),
        h('td', { class: 'total' }, row.total > 0 && count(row.total)),
        h('td', { class: 'label' }, row.label), h('td', { class: 'text' }, ...row.content));
      line.addEventListener('focus', () => this.pick(row.place));
      line.addEventListener('keydown', (event) => stepRows(event, line));
      body.append(line);
      this.lines.push({ row, line });
    }
    const heads = ['Share', 'Self', 'Total', ...this.heads].map((head) => h('th', { scope: 'col' }, head));
    heads[0].title = 'Self, as a share of all that this listing has';
    heads[2].title = 'With the samples of what is called from here';
    fill(this.notes, notes.map((note) => h('p', { class: 'note' }, note)));
    fill(this.scroller, [this.lines.length > 0 && h('table', { class: 'listing' }, h('thead', {}, h('tr', {}, ...heads)), body)]);
  }

  /** @param {string} place */
  highlight(place) {
    for (const { row, line } of this.lines) line.classList.toggle('current', place !== '' && row.place === place);
  }

  /**
   * Brings the hottest of some rows into sight, and returns it.
   * @param {(row: Row) => boolean} wanted
   */
  reveal(wanted) {
    const [best] = this.lines.filter(({ row }) => wanted(row)).sort((a, b) => b.row.self - a.row.self || b.row.total - a.row.total);
    if (best) this.scrollTo(best.line);
    return best?.row;
  }

  /** @param {HTMLElement} line */
  scrollTo(line) {
    const [frame, box] = [this.scroller.getBoundingClientRect(), line.getBoundingClientRect()];
    if (box.top < frame.top + 30 || box.bottom > frame.bottom - 30) this.scroller.scrollTop += box.top - frame.top - frame.height / 2;
  }
}
