// A sortable table that shows a long list a page at a time.

import { button, empty, fill, h } from './dom.js';
import { count } from './format.js';

/** @import { Child } from './dom.js' */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} label
 * @property {string} kind its cells' class. Numbers sort downward first, the others upward
 * @property {(row: Row) => Child} cell
 * @property {(row: Row) => number | string} [key] what it sorts by
 */

/**
 * @typedef {object} Order where a table's order is kept: a column's name, after a minus if it runs downward
 * @property {() => string} get
 * @property {(order: string) => void} set must have the table shown anew
 */

const PAGE = 100;

/** @param {{label: string}} column */
const nameOf = ({ label }) => label.toLowerCase().replaceAll(' ', '');

/**
 * Returns the columns for a function's name and place.
 * @template Row
 * @param {(row: Row) => {name: string, where: string}} of
 * @returns {Column<Row>[]}
 */
export function nameColumns(of) {
  return [
    { label: 'Function', kind: 'name', key: (row) => of(row).name, cell: (row) => h('span', { title: of(row).name }, of(row).name) },
    {
      label: 'Where', kind: 'where', key: (row) => of(row).where,
      cell: (row) => h('bdi', { title: of(row).where, dir: 'ltr' }, of(row).where),
    },
  ];
}

/** @template Row */
export class Table {
  /**
   * @param {string} id
   * @param {Column<Row>[]} columns
   * @param {object} actions
   * @param {(row: Row) => void} [actions.select] for a click or an arrow key
   * @param {(row: Row) => void} [actions.open] for a double click or Enter
   * @param {(row: Row) => boolean} [actions.unsampled] such a row has nothing to open
   * @param {Order} [actions.order] by default, the table keeps its own
   */
  constructor(id, columns, actions = {}) {
    this.columns = columns;
    this.actions = actions;
    /** @type {Row[]} */
    this.rows = [];
    let own = '';
    /** @type {Order} */
    this.order = actions.order ?? {
      get: () => own,
      set: (order) => {
        own = order;
        this.show(this.rows, this.whenEmpty);
      },
    };
    this.limit = PAGE;
    /** @type {Row[]} The first page, and the current row if it comes later. */
    this.listed = [];
    this.whenEmpty = '';
    /** @type {(row: Row) => boolean} */
    this.isCurrent = () => false;
    this.heads = columns.map((column) => h('th', { class: column.kind, scope: 'col' },
      column.key ? button(column.label, () => this.sortBy(column)) : column.label));
    this.body = h('tbody');
    this.foot = h('div', { class: 'more' });
    this.table = h('table', { class: 'grid' }, h('thead', {}, h('tr', {}, ...this.heads)), this.body);
    this.element = h('div', { id, class: 'scroller' }, this.table, this.foot);
  }

  /** At first it is the first column that has a key. Without one, rows keep their order. */
  get sorting() {
    const order = this.order.get();
    const named = this.columns.find((column) => column.key && nameOf(column) === order.replace('-', ''));
    return { by: named ?? this.columns.find((column) => column.key), descending: !named || order.startsWith('-') };
  }

  /** @param {Column<Row>} column */
  sortBy(column) {
    const { by, descending } = this.sorting;
    const downward = column === by ? !descending : column.kind.includes('number');
    this.order.set((downward ? '-' : '') + nameOf(column));
  }

  /**
   * @param {Row[]} rows
   * @param {string} whenEmpty
   */
  show(rows, whenEmpty) {
    const { by, descending } = this.sorting;
    const key = by?.key;
    const sign = descending ? -1 : 1;
    this.whenEmpty = whenEmpty;
    this.rows = !key ? rows : rows.sort((a, b) => {
      const [x, y] = [key(a), key(b)];
      return sign * (typeof x === 'number' ? x - Number(y) : x.localeCompare(String(y)));
    });
    this.heads.forEach((head, i) => {
      head.ariaSort = this.columns[i] !== by ? null : descending ? 'descending' : 'ascending';
    });
    this.table.hidden = rows.length === 0;
    const focused = this.element.contains(document.activeElement) && !this.table.tHead?.contains(document.activeElement);
    this.listed = rows.slice(0, this.limit);
    fill(this.body, this.listed.map((row) => this.line(row)));
    fill(this.foot, [
      rows.length === 0 && empty(whenEmpty),
      rows.length > this.limit && button(`Show more (${count(rows.length - this.limit)} left)`, () => {
        this.limit *= 3;
        this.show(rows, whenEmpty);
      }),
    ]);
    this.mark(this.isCurrent);
    if (focused) this.focus();
  }

  /** @param {Row} row */
  line(row) {
    const unsampled = this.actions.unsampled?.(row);
    const { select, open } = unsampled ? { select: undefined, open: undefined } : this.actions;
    const line = h('tr', { tabindex: '-1', class: unsampled ? 'unsampled' : (select ?? open) ? 'active' : '' },
      ...this.columns.map((column) => h('td', { class: column.kind }, column.cell(row))));
    line.addEventListener('click', () => (select ?? open)?.(row));
    line.addEventListener('dblclick', () => open?.(row));
    line.addEventListener('keydown', (event) => {
      if (event.key === 'Enter') (open ?? select)?.(row);
      if (stepRows(event, line) && select && open) /** @type {HTMLElement} */ (document.activeElement).click();
    });
    return line;
  }

  /**
   * Highlights the current row, which is also where the Tab key enters.
   * @param {(row: Row) => boolean} isCurrent
   */
  mark(isCurrent) {
    this.isCurrent = isCurrent;
    const rank = this.rows.findIndex(isCurrent);
    if (rank >= this.limit && this.listed[this.limit] !== this.rows[rank]) {
      const line = this.line(this.rows[rank]);
      line.classList.add('far');
      line.title = `Row ${count(rank + 1)} of ${count(this.rows.length)}`;
      this.body.rows[this.limit]?.remove();
      this.body.append(line);
      this.listed[this.limit] = this.rows[rank];
    }
    const lines = [...this.body.rows];
    const at = this.listed.findIndex(isCurrent);
    lines.forEach((line, i) => {
      line.classList.toggle('current', i === at);
      line.tabIndex = i === Math.max(at, 0) ? 0 : -1;
    });
  }

  /** Scrolls the table, and not the page, to the current row. */
  reveal() {
    const line = this.body.querySelector('.current');
    if (!line) return;
    const [frame, box] = [this.element.getBoundingClientRect(), line.getBoundingClientRect()];
    if (box.top < frame.top + box.height || box.bottom > frame.bottom + 1) this.element.scrollTop += box.top - frame.top - frame.height / 2;
  }

  /** Gives the keyboard to the current row or the first, and reports whether there is one. */
  focus() {
    const line = [...this.body.rows].find(({ tabIndex }) => tabIndex === 0);
    line?.focus();
    return Boolean(line);
  }
}

/**
 * Moves the focus from a row as an arrow key asks, and reports whether it moved.
 * @param {KeyboardEvent} event
 * @param {HTMLElement} line
 */
export function stepRows(event, line) {
  if (event.key !== 'ArrowDown' && event.key !== 'ArrowUp') return false;
  const side = event.key === 'ArrowDown' ? 'nextElementSibling' : 'previousElementSibling';
  let next = line[side];
  while (next && !next.hasAttribute('tabindex')) next = next[side];
  if (!(next instanceof HTMLElement)) return false;
  event.preventDefault();
  next.focus();
  return true;
}
