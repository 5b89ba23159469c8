// The comparison of two recordings. Pairs hold before, then after.

import { Box } from './boxes.js';
import { CallTree, Lens, Weights } from './calltree.js';
import { button, checkbox, fill, h, switcher } from './dom.js';
import { Flame } from './flame.js';
import { flameControls } from './flameview.js';
import { sampleCount, share } from './format.js';
import { Tabs, banner, findFunctions, searchField, start } from './shell.js';
import { Table, nameColumns } from './table.js';
import { figures } from './tooltip.js';

/** @import { PackedTree } from './calltree.js' */
/** @import { Fn } from './profile.js' */
/** @import { Heading, View } from './shell.js' */
/** @import { Column } from './table.js' */

/** @typedef {Fn & {self: number[], total: number[], noise: boolean}} Change */

/**
 * @typedef {object} DiffData
 * @property {Heading} heading
 * @property {{title: string, event: string, samples: number, whole: number, effective: number}[]} runs whole is the weight of the samples
 * @property {number} noiseLimit in standard errors
 * @property {Change[]} changes the largest change in self share first
 * @property {PackedTree} calls whose items are changes
 * @property {number[][]} self for each run, by call
 */

const SIDES = ['Before', 'After'];

class Comparison {
  /** @param {DiffData} data */
  constructor(data) {
    this.data = data;
    this.whole = data.runs.map((run) => Math.max(run.whole, 1));
    const lens = new Lens(new CallTree(data.calls, (item) => item));
    this.runs = data.self.map((self) => new Weights(lens, Float64Array.from(self)));
    /** Both runs at equal weight, so that what only one of them has is still drawn. */
    this.both = new Weights(lens, this.runs[0].self.map((before, call) => before / this.whole[0] + data.self[1][call] / this.whole[1]));
    /** @type {Uint8Array | null} */
    this.matches = null;
  }

  /** @param {number[]} counts */
  delta(counts) {
    return counts[1] / this.whole[1] - counts[0] / this.whole[0];
  }

  /**
   * The terminal's test, for the boxes that only exist here.
   * @param {number[]} counts
   */
  isNoise(counts) {
    const [n, m] = this.data.runs.map((run) => run.effective);
    const pooled = Math.min((counts[0] / this.whole[0] * n + counts[1] / this.whole[1] * m) / (n + m), 1);
    return Math.abs(this.delta(counts)) - (1 / n + 1 / m) / 2 <= this.data.noiseLimit * Math.sqrt(pooled * (1 - pooled) * (1 / n + 1 / m));
  }

  /** @param {number[]} counts */
  signed(counts) {
    const percent = 100 * this.delta(counts);
    return Math.abs(percent) < 0.05 ? '0.0%' : `${percent > 0 ? '+' : '−'}${Math.abs(percent).toFixed(1)}%`;
  }

  /** @param {number[]} counts */
  shares(counts) {
    return counts.map((count, side) => share(count, this.whole[side]));
  }

  /**
   * Names a colour by how much a share changed, relative to the larger of its two values.
   * @param {number[]} counts
   */
  shade(counts) {
    if (this.isNoise(counts)) return 'same';
    const change = this.delta(counts) / Math.max(...counts.map((count, side) => count / this.whole[side]));
    return `${change > 0 ? 'more' : 'less'}-${Math.abs(change) >= 0.5 ? 3 : Math.abs(change) >= 0.2 ? 2 : 1}`;
  }
}

/** @param {string} shade */
function swatch(shade) {
  const element = h('i', { class: 'swatch' });
  element.style.background = `var(--${shade})`;
  return element;
}

/**
 * @param {Comparison} diff
 * @param {() => void} showTable
 * @returns {View}
 */
function graphView(diff, showTable) {
  const { changes } = diff.data;
  /** @param {Box} box */
  const counts = (box) => diff.runs.map((run) => box.weightIn(run));
  /** @param {Box} box */
  const name = (box) => changes[box.fn]?.name ?? 'all';
  /** @param {Box} box */
  const verdict = (box) => diff.signed(counts(box)) + (diff.isNoise(counts(box)) ? ', within noise' : '');
  const flame = new Flame(new Box(diff.both, false), {
    name,
    share: (box) => (diff.isNoise(counts(box)) ? '' : diff.signed(counts(box))),
    shades: (box) => [[diff.shade(counts(box)), box.weight]],
    describe: (box) => [
      h('b', { class: 'name' }, name(box)), h('div', { class: 'where' }, changes[box.fn]?.where),
      figures(counts(box).map((count, side) => [
        SIDES[side], share(count, diff.whole[side]), sampleCount(count / diff.whole[side] * diff.data.runs[side].samples),
      ])),
      h('div', {}, 'Change ', h('b', {}, verdict(box))),
    ],
    select: render,
    open: showTable,
  });
  /** @type {(weights: Weights, inverted: boolean) => void} */
  const redraw = (weights, inverted) => {
    flame.show(new Box(weights, inverted));
    render();
  };
  const { direction, reset } = flameControls(flame, (inverted) => redraw(flame.root.weights, inverted));
  const widths = switcher('Widths', { both: 'Both runs', before: 'Before', after: 'After' }, (choice) =>
    redraw({ both: diff.both, before: diff.runs[0], after: diff.runs[1] }[choice], flame.root.inverted));
  const status = h('div', { id: 'flame-status', class: 'status', 'aria-live': 'polite' });
  const key = h('div', { class: 'legend diff-legend' },
    h('span', {}, swatch('less-3'), swatch('less-2'), swatch('less-1'), 'smaller share after'),
    h('span', {}, swatch('same'), 'within sampling noise'),
    h('span', {}, swatch('more-1'), swatch('more-2'), swatch('more-3'), 'larger share after'));

  function render() {
    const box = flame.cursor;
    reset.disabled = flame.zoomed === flame.root;
    fill(status, box.parent ? [h('b', { class: 'name' }, name(box)), h('span', {}, `${diff.shares(counts(box)).join(' → ')} (${verdict(box)})`)] : []);
    flame.matches = diff.matches;
    flame.draw();
    flame.skipStartUp(changes);
  }
  return {
    id: 'flame', label: 'Differential flame graph', render,
    element: h('section', {}, h('div', { class: 'toolbar' }, direction, widths, reset, status), key, flame.element),
  };
}

/**
 * @param {Comparison} diff
 * @returns {View}
 */
function tableView(diff) {
  const { changes } = diff.data;
  /** @type {(label: string, of: (row: Change) => number[], isNoise: (row: Change) => boolean) => Column<Change>[]} */
  const columns = (label, of, isNoise) => [
    {
      label: `${label} change`, kind: 'number wide', key: (row) => Math.abs(diff.delta(of(row))),
      cell: (row) => (isNoise(row)
        ? h('span', { class: 'hint', title: 'Within sampling noise' }, `noise ${diff.signed(of(row))}`)
        : h('b', {}, swatch(diff.shade(of(row))), diff.signed(of(row)))),
    },
    ...SIDES.map((side, i) => /** @type {Column<Change>} */ ({
      label: side, kind: 'number minor', key: (row) => of(row)[i], cell: (row) => (row.total[i] > 0 ? diff.shares(of(row))[i] : '–'),
    })),
  ];
  const table = new Table('changes', [
    ...columns('Self', (row) => row.self, (row) => row.noise),
    ...nameColumns((/** @type {Change} */ row) => row),
    ...columns('Total', (row) => row.total, (row) => diff.isNoise(row.total)),
  ]);
  const hide = checkbox('hide-noise', 'Hide changes within sampling noise', render);
  function render() {
    const rows = changes.filter((row, i) => row.total[0] + row.total[1] > 0 && diff.matches?.[i] !== 0 && !(hide.input.checked && row.noise));
    table.show(rows, diff.matches ? 'No function matches the search.' : 'No function changed by more than sampling noise.');
  }
  return { id: 'functions', label: 'Functions', render, element: h('section', {}, h('div', { class: 'toolbar' }, hide.label), table.element) };
}

start('diff', (/** @type {DiffData} */ data, body) => {
  const diff = new Comparison(data);
  const table = tableView(diff);
  /** @type {Tabs} */
  const tabs = new Tabs([graphView(diff, () => tabs.go(table)), table]);
  const matched = h('output', { id: 'matched' });
  const search = searchField((query) => {
    const matches = diff.matches = findFunctions(data.changes, query);
    fill(matched, matches ? ['Matched ', h('b', {}, diff.shares(diff.runs.map((run) => run.holding(matches))).join(' → '))] : []);
    tabs.render();
  });
  const leaders = data.changes.filter((change) => !change.noise).slice(0, 5).map((change) => button(
    h('span', {}, swatch(diff.shade(change.self)), h('b', {}, diff.signed(change.self)), ` ${change.name}`), () => {
      search.value = search.value === change.name ? '' : change.name;
      search.dispatchEvent(new Event('input'));
    }, { title: `Search for ${change.name}` }));
  fill(body, [
    banner(data.heading),
    h('dl', { class: 'runs' },
      ...data.runs.flatMap((run, side) => [
        h('dt', {}, SIDES[side]),
        h('dd', {}, h('code', {}, run.title), h('span', { class: 'hint' }, ` ${sampleCount(run.samples)} of ${run.event}`)),
      ]),
      h('dt', {}, 'Self share'),
      h('dd', { id: 'leaders' }, ...leaders, leaders.length === 0 && 'No function changed by more than sampling noise.')),
    h('nav', {}, tabs.bar, matched, search), tabs.panels,
  ]);
  tabs.render();
});
