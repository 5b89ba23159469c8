// A listing of source lines or instructions, with the samples of each.

import { fill, h } from './dom.js';
import { share } from './format.js';
import { stepRows } from './table.js';

/** @import { Child } from './dom.js' */
/** @import { Selection } from './profile.js' */

/**
 * @typedef {object} Row
 * @property {string} label a line's number, or an instruction's offset
 * @property {() => Child[]} content made only for the rows on the page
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

/** As in the style sheet. */
const ROW_HEIGHT = 19;
/** How many rows are on the page at a time. The others are blank space until they are scrolled to. */
const WINDOW = 600;

export class Listing {
  /**
   * @param {string} id
   * @param {[string, string]} heads of the label and the content
   * @param {(place: string) => void} pick
   */
  constructor(id, heads, pick) {
    this.pick = pick;
    /** @type {(Row | string)[]} */
    this.rows = [];
    /** @type {Map<number, HTMLElement>} The rows that are on the page. */
    this.lines = new Map();
    this.first = 0;
    /** The row where the Tab key enters. */
    this.entry = 0;
    this.place = '';
    /** @type {(row: Row) => HTMLElement[]} */
    this.figures = () => [];
    const cells = ['Share', 'Self', 'Total', ...heads].map((head) => h('th', { scope: 'col' }, head));
    cells[0].title = 'Self, as a share of all that this listing has';
    cells[2].title = 'With the samples of what is called from here';
    this.body = h('tbody');
    this.table = h('table', { class: 'listing' }, h('thead', {}, h('tr', {}, ...cells)), this.body);
    this.sheet = h('div', {}, this.table);
    this.notes = h('div', { class: 'notes' });
    this.scroller = h('div', { class: 'scroller sheet', scroll: () => this.follow() }, this.sheet);
    this.element = h('div', { id, class: 'column' }, this.notes, this.scroller);
  }

  /**
   * @param {Selection} selection
   * @param {number} whole the weight that shares are of
   * @param {string[]} notes
   * @param {(Row | string)[]} rows a string is a line between them
   */
  show(selection, whole, notes, rows) {
    const hottest = rows.reduce((most, row) => (typeof row === 'string' ? most : Math.max(most, row.self, row.total / 4)), 0);
    this.figures = ({ self, total }) => {
      const heat = h('td', { class: 'heat' }, self > 0 && share(self, whole));
      if (self > 0) heat.style.setProperty('--heat-width', `${Math.max(100 * self / hottest, 2)}%`);
      return [heat, h('td', { class: 'self' }, self > 0 && selection.figure(self)), h('td', { class: 'total' }, total > 0 && selection.figure(total))];
    };
    this.rows = rows;
    if (typeof rows[this.entry] !== 'object') this.entry = rows.findIndex((row) => typeof row !== 'string');
    this.table.hidden = this.entry < 0;
    fill(this.notes, notes.map((note) => h('p', { class: 'note' }, note)));
    this.layOut(this.first);
  }

  /** @param {number} first the row to start the window at */
  layOut(first) {
    const focused = this.body.contains(document.activeElement);
    this.first = Math.max(Math.min(first, this.rows.length - WINDOW), 0);
    const rows = this.rows.slice(this.first, this.first + WINDOW);
    this.lines = new Map(rows.map((row, i) => [this.first + i, this.line(row, this.first + i)]));
    this.sheet.style.padding = `${this.first * ROW_HEIGHT}px 0 ${(this.rows.length - this.first - rows.length) * ROW_HEIGHT}px`;
    fill(this.body, [...this.lines.values()]);
    if (!this.lines.has(this.entry)) this.entry = this.first + rows.findIndex((row, i) => i >= rows.length / 2 && typeof row !== 'string');
    this.enterAt(this.entry);
    this.highlight(this.place);
    if (focused) this.lines.get(this.entry)?.focus({ preventScroll: true });
  }

  /** Moves the window when the rows in sight come near one of its ends. */
  follow() {
    const middle = Math.round((this.scroller.scrollTop + this.scroller.clientHeight / 2) / ROW_HEIGHT);
    const first = Math.max(Math.min(middle - WINDOW / 2, this.rows.length - WINDOW), 0);
    if (Math.abs(first - this.first) > WINDOW / 4 || (first !== this.first && (first === 0 || first === this.rows.length - WINDOW))) this.layOut(first);
  }

  /**
   * @param {Row | string} row
   * @param {number} index
   */
  line(row, index) {
    if (typeof row === 'string') return h('tr', { class: 'gap' }, h('td', { colspan: '4' }), h('td', {}, row));
    const line = h('tr', { tabindex: '-1', class: row.total > 0 ? 'sampled' : '' }, ...this.figures(row),
      h('td', { class: 'label' }, row.label), h('td', { class: 'text' }, ...row.content()));
    line.addEventListener('focus', () => {
      this.enterAt(index);
      this.pick(row.place);
    });
    line.addEventListener('keydown', (event) => stepRows(event, line) || stepLinks(event, line));
    return line;
  }

  /** @param {number} index */
  enterAt(index) {
    this.lines.get(this.entry)?.setAttribute('tabindex', '-1');
    this.entry = index;
    this.lines.get(index)?.setAttribute('tabindex', '0');
  }

  /** @param {string} place */
  highlight(place) {
    this.place = place;
    for (const [index, line] of this.lines) {
      const row = this.rows[index];
      line.classList.toggle('current', place !== '' && typeof row !== 'string' && row.place === place);
    }
  }

  /**
   * Brings the hottest of some rows into sight, and reports whether there is one.
   * @param {(row: Row) => boolean} wanted
   */
  reveal(wanted) {
    const found = this.rows.flatMap((row, index) => (typeof row !== 'string' && wanted(row) ? [{ ...row, index }] : []));
    const [best] = found.sort((a, b) => b.self - a.self || b.total - a.total);
    if (!best) return false;
    if (!this.lines.has(best.index)) this.layOut(best.index - WINDOW / 2);
    this.enterAt(best.index);
    const { scrollTop, clientHeight } = this.scroller;
    const top = best.index * ROW_HEIGHT;
    if (top < scrollTop || top > scrollTop + clientHeight - 4 * ROW_HEIGHT) this.scroller.scrollTop = top - clientHeight / 2;
    return true;
  }

  /** Gives the keyboard to the row that was last revealed or focused, and reports whether there is one. */
  focus() {
    this.lines.get(this.entry)?.focus();
    return this.lines.has(this.entry);
  }
}

/**
 * Follows a row's first link on Enter, and moves between its links on Left and Right.
 * @param {KeyboardEvent} event
 * @param {HTMLElement} line
 */
function stepLinks(event, line) {
  const stops = [line, ...line.querySelectorAll('button')];
  const at = stops.findIndex((stop) => stop === event.target);
  const step = Number(event.key === 'ArrowRight') - Number(event.key === 'ArrowLeft');
  if (event.key === 'Enter' && at === 0) stops[1]?.click();
  if (step !== 0) stops[at + step]?.focus();
}
