// The comparison of the runs before and after a change. Pairs hold before, then after.

import { Box } from './boxes.js';
import { CallTree, Lens, Weights } from './calltree.js';
import { button, checkbox, fill, h, switcher } from './dom.js';
import { Flame } from './flame.js';
import { flameControls } from './flameview.js';
import { duration, share } from './format.js';
import { Tabs, banner, findFunctions, searchField, start } from './shell.js';
import { Table, nameColumns } from './table.js';
import { figures } from './tooltip.js';

/** @import { PackedTree } from './calltree.js' */
/** @import { Child } from './dom.js' */
/** @import { Fn } from './profile.js' */
/** @import { Heading, View } from './shell.js' */
/** @import { Column } from './table.js' */

/** @typedef {{mean: number[], significant: boolean}} Measure The page tests nothing: it shows these verdicts. */
/** @typedef {Fn & {self: Measure, total: Measure, uncertain?: boolean}} Change */

/**
 * @typedef {object} DiffData
 * @property {Heading} heading
 * @property {{title: string, size: string}[]} sides
 * @property {string} unit of all values: seconds, fraction, or an event's name
 * @property {Measure} whole
 * @property {Measure} outside what no function has
 * @property {string[]} gate its verdict, then its reasons; empty without a gate
 * @property {Change[]} changes the largest change in self first
 * @property {PackedTree} calls whose items are changes
 * @property {number[][]} self for each side, by call
 * @property {number[]} significant the calls whose total changed beyond noise
 */

const SIDES = ['Before', 'After'];
const UNCERTAIN = 'It moved or was edited, and may have been taken for another function of its name';
const NO_CHANGE = 'No function changed by more than noise.';
const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });

/** @param {Measure} measure */
function delta({ mean }) {
  return mean[1] - mean[0];
}

/**
 * Names a colour by how much a value changed, relative to the larger of the two.
 * @param {Measure} measure
 */
function shadeOf(measure) {
  if (!measure.significant) return 'same';
  const change = delta(measure) / Math.max(...measure.mean);
  return `${change > 0 ? 'more' : 'less'}-${Math.abs(change) >= 0.5 ? 3 : Math.abs(change) >= 0.2 ? 2 : 1}`;
}

class Comparison {
  /** @param {DiffData} data */
  constructor(data) {
    this.data = data;
    const lens = new Lens(new CallTree(data.calls, (item) => item));
    this.runs = data.self.map((self) => new Weights(lens, Float64Array.from(self)));
    /** Both sides together, so that what only one of them has is still drawn. */
    this.both = new Weights(lens, this.runs[0].self.map((before, call) => before + data.self[1][call]));
    this.significant = new Set(data.significant);
    /** @type {Uint8Array | null} */
    this.matches = null;
  }

  /**
   * An inverted box is a part of its leaf's own time. It takes that verdict if it moved the same way.
   * @param {Box} box
   * @returns {Measure}
   */
  measureOf(box) {
    if (!box.parent) return this.data.whole;
    const mean = this.runs.map((run) => box.weightIn(run));
    if (!box.inverted) return { mean, significant: this.significant.has(box.calls[0]) };
    const leaf = this.data.changes[box.path[1].fn].self;
    return { mean, significant: leaf.significant && (mean[1] - mean[0]) * delta(leaf) > 0 };
  }

  /** @param {number} value */
  amount(value) {
    if (this.data.unit === 'fraction') return share(value, 1);
    if (this.data.unit !== 'seconds') return compact.format(value);
    return value === 0 ? '0 ms' : duration(value * 1e6);
  }

  /** @param {Measure} measure */
  signed(measure) {
    const size = Math.abs(delta(measure));
    return size < Math.max(...measure.mean) / 1e6 || size === 0 ? this.amount(0) : `${delta(measure) > 0 ? '+' : '−'}${this.amount(size)}`;
  }

  /** @param {Measure} measure */
  verdict(measure) {
    return this.signed(measure) + (measure.significant ? '' : ', within noise');
  }

  /** @param {number[]} values */
  fromTo(values) {
    return values.map((value) => this.amount(value)).join(' → ');
  }

  /** @param {Measure} measure */
  movement(measure) {
    return `${this.fromTo(measure.mean)} (${this.verdict(measure)})`;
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
  const name = (box) => changes[box.fn]?.name ?? 'all';
  const flame = new Flame(new Box(diff.both, false), {
    name,
    share: (box) => (diff.measureOf(box).significant ? diff.signed(diff.measureOf(box)) : ''),
    shades: (box) => [[shadeOf(diff.measureOf(box)), box.weight]],
    describe: (box) => [
      h('b', { class: 'name' }, name(box)), h('div', { class: 'where' }, changes[box.fn]?.where),
      figures(diff.measureOf(box).mean.map((value, side) => [SIDES[side], diff.amount(value)])),
      h('div', {}, 'Change ', h('b', {}, diff.verdict(diff.measureOf(box)))),
      changes[box.fn]?.uncertain && h('div', { class: 'hint' }, UNCERTAIN),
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
    h('span', {}, swatch('less-3'), swatch('less-2'), swatch('less-1'), 'less after'),
    h('span', {}, swatch('same'), 'within noise'),
    h('span', {}, swatch('more-1'), swatch('more-2'), swatch('more-3'), 'more after'));

  function render() {
    const box = flame.cursor;
    reset.disabled = flame.zoomed === flame.root;
    fill(status, box.parent ? [h('b', { class: 'name' }, name(box)), h('span', {}, diff.movement(diff.measureOf(box)))] : []);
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
  /** @type {(label: string, of: (row: Change) => Measure) => Column<Change>[]} */
  const columns = (label, of) => [
    {
      label: `${label} change`, kind: 'number wide', key: (row) => Math.abs(delta(of(row))),
      cell: (row) => (of(row).significant
        ? h('b', {}, swatch(shadeOf(of(row))), diff.signed(of(row)))
        : h('span', { class: 'hint', title: 'Runs of the same code can differ as much' }, `noise ${diff.signed(of(row))}`)),
    },
    ...SIDES.map((side, i) => /** @type {Column<Change>} */ ({
      label: side, kind: 'number minor', key: (row) => of(row).mean[i],
      cell: (row) => (row.total.mean[i] > 0 ? diff.amount(of(row).mean[i]) : '–'),
    })),
  ];
  const table = new Table('changes', [
    ...columns('Self', (row) => row.self),
    ...nameColumns((/** @type {Change} */ row) => (row.uncertain ? { ...row, name: `${row.name} (uncertain match)` } : row)),
    ...columns('Total', (row) => row.total),
  ]);
  const hide = checkbox('hide-noise', 'Hide changes within noise', render);
  function render() {
    const rows = changes.filter((row, i) => diff.matches?.[i] !== 0 && (!hide.input.checked || row.self.significant || row.total.significant));
    table.show(rows, diff.matches ? 'No function matches the search.' : NO_CHANGE);
  }
  return { id: 'functions', label: 'Functions', render, element: h('section', {}, h('div', { class: 'toolbar' }, hide.label), table.element) };
}

/**
 * Returns a chip for each of the largest real changes. A chip picks its function alone, whatever else has its name.
 * @param {Comparison} diff
 * @param {(matches: Uint8Array | null) => void} pick
 */
function leaderChips(diff, pick) {
  const { changes } = diff.data;
  return changes.filter((change) => change.self.significant).slice(0, 5).map((change) => {
    const label = h('span', {}, swatch(shadeOf(change.self)), h('b', {}, diff.signed(change.self)), ` ${change.name}`);
    const chip = button(label, () => {
      const wanted = chip.ariaPressed !== 'true';
      pick(wanted ? Uint8Array.from(changes, (other) => Number(other === change)) : null);
      chip.ariaPressed = String(wanted);
    }, { title: `${change.name}: ${diff.fromTo(change.self.mean)}`, 'aria-pressed': 'false' });
    return chip;
  });
}

/**
 * @param {Comparison} diff
 * @param {HTMLElement[]} chips
 */
function overview(diff, chips) {
  const { sides, unit, whole, outside, gate } = diff.data;
  /** @type {(term: string, id: string, ...content: Child[]) => HTMLElement[]} */
  const entry = (term, id, ...content) => [h('dt', {}, term), h('dd', { id }, ...content)];
  return h('dl', { class: 'runs' },
    ...sides.flatMap(({ title, size }, side) =>
      entry(SIDES[side], `side-${side}`, h('code', {}, title), h('span', { class: 'hint' }, ` ${size}`))),
    ...(unit === 'fraction' ? [] : entry('Whole', 'whole', swatch(shadeOf(whole)), diff.movement(whole))),
    ...(outside.significant ? entry('Outside the program', 'outside', swatch(shadeOf(outside)), diff.movement(outside)) : []),
    ...(gate.length > 0 ? entry('Gate', 'gate', h('b', {}, gate[0]), ...gate.slice(1).map((reason) => h('div', {}, reason))) : []),
    ...entry(unit === 'fraction' ? 'Self share' : 'Self time', 'leaders', ...chips, chips.length === 0 && NO_CHANGE));
}

start('diff', (/** @type {DiffData} */ data, body) => {
  const diff = new Comparison(data);
  const table = tableView(diff);
  /** @type {Tabs} */
  const tabs = new Tabs([graphView(diff, () => tabs.go(table)), table]);
  const matched = h('output', { id: 'matched' });
  const search = searchField((query) => match(findFunctions(data.changes, query)));
  const chips = leaderChips(diff, (matches) => {
    search.value = '';
    match(matches);
  });
  /** @param {Uint8Array | null} matches */
  function match(matches) {
    diff.matches = matches;
    for (const chip of chips) chip.ariaPressed = 'false';
    fill(matched, matches ? ['Matched ', h('b', {}, diff.fromTo(diff.runs.map((run) => run.holding(matches))))] : []);
    tabs.render();
  }
  fill(body, [banner(data.heading), overview(diff, chips), h('nav', {}, tabs.bar, matched, search), tabs.panels]);
  tabs.render();
});
