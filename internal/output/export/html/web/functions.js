// The table of functions, with the callers and callees of the selected one.

import { commandButtons } from './commands.js';
import { fill, h } from './dom.js';
import { Table, nameColumns } from './table.js';
import { tierBar } from './tiers.js';

/** @import { Selection } from './profile.js' */
/** @import { View } from './shell.js' */
/** @import { Store } from './store.js' */
/** @import { Column } from './table.js' */

/**
 * Returns a function's name, place and samples.
 * @param {Store} store
 * @param {number} fn
 */
export function functionHeading({ profile, selection }, fn) {
  const { name, where } = profile.data.functions[fn];
  /** @type {(label: string, weight: number) => HTMLElement} */
  const figure = (label, weight) =>
    h('span', { class: `figure ${label.toLowerCase()}` }, `${label} `, h('b', {}, selection.share(weight)), ` (${selection.amount(weight)})`);
  return [
    h('h2', { class: 'name', title: name }, name),
    h('div', { class: 'where' }, where),
    h('div', {}, figure('Self', selection.byFunction.self[fn]), figure('Total', selection.byFunction.total[fn])),
  ];
}

/**
 * @param {Store} store
 * @returns {View}
 */
export function functionsView(store) {
  const { tree, data: { functions, tiers } } = store.profile;
  /** @type {(label: string, weightOf: (fn: number) => number) => Column<number>[]} */
  const weightColumns = (label, weightOf) => [
    { label, kind: 'number', key: weightOf, cell: (fn) => store.selection.share(weightOf(fn)) },
    { label: '', kind: 'number minor', cell: (fn) => store.selection.figure(weightOf(fn)) },
  ];
  const names = nameColumns((/** @type {number} */ fn) => functions[fn]);
  /** @type {Map<number, number[]>} */
  let mixes = new Map();
  let hottest = 0;
  const table = new Table('function-table', [
    ...weightColumns('Self', (fn) => store.selection.byFunction.self[fn]),
    ...weightColumns('Total', (fn) => store.selection.byFunction.total[fn]),
    { label: 'Self by tier', kind: 'mix', cell: (fn) => tierBar(tiers, mixes.get(fn) ?? [], hottest) },
    ...names,
  ], { select: (fn) => store.choose(fn, { gesture: 'table' }), open: (fn) => store.open(fn), order: store.orderOf('functions') });

  /**
   * @param {string} id
   * @param {string} whenEmpty
   * @param {(callee: number, caller: number, fn: number) => number} pick the neighbour of fn in a call, or -1
   */
  function neighbours(id, whenEmpty, pick) {
    let weights = new Float64Array(0);
    const list = new Table(id, [...weightColumns('Share', (fn) => weights[fn]), names[0]],
      { select: (fn) => store.choose(fn), order: store.orderOf(id) });
    return {
      element: list.element,
      focus: () => list.focus(),
      /** @param {number} fn */
      show(fn) {
        const { caller } = store.selection.weights.lens;
        weights = store.selection.weights.tally(functions.length, (call) =>
          (caller[call] < 0 ? -1 : pick(tree.fn[call], tree.fn[caller[call]], fn))).total;
        list.show([...functions.keys()].filter((other) => weights[other] > 0), whenEmpty);
      },
    };
  }
  const callers = neighbours('callers', 'No caller was sampled.', (callee, caller, fn) => (callee === fn ? caller : -1));
  const callees = neighbours('callees', 'No call from it was sampled.', (callee, caller, fn) => (caller === fn ? callee : -1));
  const about = h('div');
  const heading = h('div', { class: 'heading' }, about, commandButtons(store, 'functions'));
  const side = h('aside', { class: 'pane' }, heading, h('h3', {}, 'Callers'), callers.element, h('h3', {}, 'Callees'), callees.element);

  /** @type {{selection?: Selection, matches?: Uint8Array | null, order?: string}} */
  let listed = {};
  return {
    id: 'functions', label: 'Functions',
    element: h('section', { class: 'split wide-left' }, h('div', { class: 'pane' }, table.element), side),
    focus: () => callers.focus() || table.focus(),
    render() {
      const { selection, matches, fn } = store;
      const order = table.order.get();
      const resorted = listed.order !== undefined && listed.order !== order;
      if (listed.selection !== selection || listed.matches !== matches || resorted) {
        listed = { selection, matches, order };
        const { self, total } = selection.byFunction;
        mixes = selection.selfByTier();
        hottest = self.reduce((a, b) => Math.max(a, b), 0);
        const rows = [...functions.keys()].filter((row) => total[row] > 0 && (!matches || matches[row]));
        table.show(rows.sort((a, b) => total[b] - total[a]), matches ? 'No function matches the search.' : 'No samples are selected.');
      }
      table.mark((row) => row === fn);
      if (store.chosen >= 0 && !resorted) table.reveal();
      side.hidden = fn < 0;
      if (fn < 0) return;
      fill(about, functionHeading(store, fn));
      callers.show(fn);
      callees.show(fn);
    },
  };
}
