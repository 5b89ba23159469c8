// What the JIT did: compilations and code size over time, and the functions that it had trouble with.

import { unpack } from './blocks.js';
import { Bins, Chart, drawAxis } from './chart.js';
import { checkbox, empty, fill, h, keepDrawn } from './dom.js';
import { bytes, count, counted, duration } from './format.js';
import { Selection } from './profile.js';
import { searchTest } from './shell.js';
import { Table, nameColumns } from './table.js';
import { isFast, isSlow, legend, present, tierLabel } from './tiers.js';

/** @import { View } from './shell.js' */
/** @import { Store } from './store.js' */
/** @import { Tier } from './tiers.js' */

/**
 * @typedef {object} Activity a row for each compilation, in time order
 * @property {number[]} time
 * @property {number[]} size
 * @property {number[]} tier
 * @property {number[]} unit
 * @property {{name: string, where: string, process: number}[]} units one process's sampled functions; one without a name is all its other code
 * @property {number[]} again the rows that replace code of the same tier
 * @property {number[]} unitOf pairs of a sampled function and its unit
 * @property {boolean} [partial] some runtime told only of its sampled code
 */

/** @typedef {{unit: number, fn: number, loads: number[], again: number, size: number}} Recompiled */
/** @typedef {{fn: number, weight: number, mix: number[]}} Stuck */

/** The least share of samples that makes a function hot. */
const HOT = 0.005;
/** The least part of that which must be in slow code or in stubs. */
const OWN = 0.1;
const MOST_MARKS = 60;

/**
 * Finds the functions whose optimized code was replaced within the selected time.
 * @param {Store} store
 * @param {Activity} activity
 * @param {number[]} loads those of the selected processes, up to the end of the selected time
 */
function findRecompiled({ selection }, activity, loads) {
  /** @type {Map<number, Recompiled>} */
  const byUnit = new Map();
  const repeats = new Set(activity.again);
  for (const i of loads) {
    const unit = activity.unit[i];
    if (activity.time[i] < selection.filter.from) continue;
    const row = byUnit.get(unit) ?? { unit, fn: -1, loads: [], again: 0, size: 0 };
    byUnit.set(unit, row);
    row.loads.push(i);
    row.again += Number(repeats.has(i));
    row.size += activity.size[i];
  }
  for (let i = 0; i < activity.unitOf.length; i += 2) {
    const row = byUnit.get(activity.unitOf[i + 1]);
    if (row) row.fn = activity.unitOf[i];
  }
  return [...byUnit.values()].filter((row) => row.again > 0).sort((a, b) => b.size - a.size);
}

/**
 * Finds the hot functions that were never seen in an optimizing tier, at any time.
 * An interpreter's handlers count for the function that they run. One that only waits for native code is not slow itself.
 * @param {Store} store
 * @param {Activity} activity
 * @returns {Stuck[]}
 */
function findStuck({ profile, selection }, activity) {
  const { tiers, frames } = profile.data;
  const escaped = new Set(frames.fn.filter((_, frame) => isFast(tiers[frames.tier[frame]])));
  const fastUnits = new Set(activity.unit.filter((_, i) => isFast(tiers[activity.tier[i]])));
  for (let i = 0; i < activity.unitOf.length; i += 2) if (fastUnits.has(activity.unitOf[i + 1])) escaped.add(activity.unitOf[i]);
  const own = new Selection(profile, { ...selection.filter, programOnly: true });
  const { owner } = own.weights.lens;
  const slow = new Float64Array(profile.data.functions.length);
  new Selection(profile, { ...selection.filter, programOnly: false }).weights.self.forEach((weight, call) => {
    const tier = tiers[profile.tierOf(call)];
    if (isSlow(tier) || tier.shade === 'stub') slow[profile.tree.fn[owner[call]]] += weight;
  });
  return [...own.selfByTier()].map(([fn, mix]) => ({ fn, mix, weight: own.byFunction.self[fn] }))
    .filter(({ fn, mix, weight }) =>
      !escaped.has(fn) && weight >= HOT * own.whole && slow[fn] >= OWN * weight && present(tiers, mix).every(isSlow));
}

/**
 * @param {string} title
 * @param {string} id
 */
function chartCard(title, id) {
  const chart = new Chart(title);
  const [sum, scale, key] = [h('b', { id }), h('span', { class: 'scale' }), h('div', { class: 'legend' })];
  const axis = h('div', { class: 'axis' });
  return {
    element: h('div', { class: 'card' }, h('h3', {}, `${title} `, sum, scale), chart.canvas, axis, key),
    /**
     * @param {Bins} bins
     * @param {Float64Array} totals by tier
     * @param {(weight: number) => string} spell
     */
    draw(bins, totals, spell) {
      chart.draw(bins, spell);
      drawAxis(axis, bins.from, bins.to);
      sum.textContent = spell(totals.reduce((a, b) => a + b, 0));
      scale.textContent = `tallest column: ${spell(bins.peak)}`;
      fill(key, legend(bins.tiers, totals, totals, spell));
    },
  };
}

/**
 * @param {Store} store
 * @returns {View}
 */
export function activityView(store) {
  const { tiers, functions } = store.profile.data;
  /** @type {Activity} */
  let activity;
  const counts = chartCard('Compilations', 'compilations');
  const sizes = chartCard('Code generated so far', 'code-size');

  /** @param {Recompiled} row */
  function history({ loads }) {
    const { from, to } = store.selection.filter;
    const stride = Math.ceil(loads.length / MOST_MARKS);
    return h('span', { class: 'history' }, ...loads.filter((_, at) => at % stride === 0).map((i) => {
      const { name, shade } = tiers[activity.tier[i]];
      const mark = h('i', { class: shade, title: `${name} at ${duration(activity.time[i])}, ${bytes(activity.size[i])}` });
      mark.style.left = `${100 * (activity.time[i] - from) / (to - from)}%`;
      return mark;
    }));
  }
  /** @param {{fn: number}} row */
  const open = ({ fn }) => store.open(fn);
  /** @type {Table<Recompiled>} */
  const recompiled = new Table('recompiled', [
    { label: 'Again', kind: 'number', key: (row) => row.again, cell: (row) => `${count(row.again)}×` },
    { label: 'Code', kind: 'number', key: (row) => row.size, cell: (row) => bytes(row.size) },
    { label: 'When', kind: 'mix', cell: history },
    ...nameColumns((/** @type {Recompiled} */ row) => activity.units[row.unit]),
  ], { open, order: store.orderOf('recompiled'), unsampled: (row) => row.fn < 0 });
  /** @type {Table<Stuck>} */
  const stuck = new Table('stuck', [
    { label: 'Share', kind: 'number', key: (row) => row.weight, cell: (row) => store.selection.share(row.weight) },
    { label: 'Best tier', kind: 'mix', cell: (row) => tierLabel(present(tiers, row.mix).reverse()[0]) },
    ...nameColumns((/** @type {Stuck} */ row) => functions[row.fn]),
  ], { open, order: store.orderOf('stuck') });

  const picker = h('div', { class: 'legend' });
  /** @type {boolean[]} by tier */
  const charted = [];
  function listTiers() {
    const used = present(tiers, tiers.map((_, tier) => Number(activity.tier.includes(tier))));
    // A runtime announces thousands of stubs and interpreter entries as it starts, which would dwarf what it compiles.
    /** @param {Tier} tier */
    const compiled = ({ shade }) => shade !== 'stub' && shade !== 'interpreted';
    fill(picker, [h('b', {}, 'Chart these tiers:'), ...used.map((tier) => {
      const { input, label } = checkbox(`chart-${tier.name}`, tier.name, (checked) => {
        charted[tier.index] = checked;
        drawCharts();
      });
      input.checked = charted[tier.index] = compiled(tier) || !used.some(compiled);
      return label;
    }), activity.partial && h('span', {}, 'Code that was read from memory counts only if it was sampled, and from then on. ' +
      'For Node, --jit-logs adds the rest.')]);
    picker.hidden = used.length < (activity.partial ? 1 : 2);
  }

  const charts = h('div', { class: 'cards' }, counts.element, sizes.element);
  const none = empty('No compilations were recorded. An interpreter makes none, and a perf map has no times.');
  /** @type {(title: string, meaning: string, table: HTMLElement) => HTMLElement} */
  const card = (title, meaning, table) => h('div', { class: 'card' }, h('h3', {}, title), h('p', { class: 'hint' }, meaning), table);
  const element = h('section', { class: 'activity' }, none, picker, charts, h('div', { class: 'cards' },
    card('Compiled again and again', 'Their optimized code was replaced, as after a deoptimization.', recompiled.element),
    card('Hot, but never optimized', 'They never left a slow tier. The share includes the runtime’s work for them.', stuck.element)));

  function selectedLoads() {
    const { threads, to } = store.selection.filter;
    const processes = new Set(threads?.map((thread) => store.profile.data.threads[thread].process));
    return [...activity.time.keys()].filter((i) =>
      activity.time[i] < to && (!threads || processes.has(activity.units[activity.unit[i]].process)));
  }

  function drawCharts() {
    const { from, to } = store.selection.filter;
    const columns = Math.max(Math.floor(counts.element.clientWidth / 7), 1);
    const [made, grown] = [new Bins(tiers, from, to, columns), new Bins(tiers, from, to, 3 * columns)];
    const totals = new Float64Array(tiers.length);
    for (const i of selectedLoads()) {
      if (!charted[activity.tier[i]]) continue;
      made.add(activity.time[i], activity.tier[i], 1);
      grown.add(Math.max(activity.time[i], from), activity.tier[i], activity.size[i]);
      totals[activity.tier[i]] += Number(activity.time[i] >= from);
    }
    const size = grown.columns.reduce((before, column) => {
      column.set(column.map((own, tier) => own + before[tier]));
      return column;
    });
    counts.draw(made, totals, count);
    sizes.draw(grown, size, bytes);
  }
  keepDrawn(charts, () => activity && drawCharts());

  return {
    id: 'jit', label: 'JIT activity', element,
    focus: () => recompiled.focus() || stuck.focus(),
    async render() {
      activity = /** @type {Activity} */ (await unpack('activity'));
      if (!picker.firstChild) listTiers();
      charts.hidden = activity.time.length === 0;
      none.hidden = !charts.hidden;
      drawCharts();
      const loads = selectedLoads();
      /** @param {{fn: number}} row */
      const found = ({ fn }) => !store.matches || store.matches[fn] === 1;
      const { test } = searchTest(store.state.query);
      /** @param {Recompiled} row */
      const named = ({ unit }) => test(activity.units[unit].name) || test(activity.units[unit].where);
      const unless = store.matches ? ' that the search finds' : '';
      recompiled.show(findRecompiled(store, activity, loads).filter((row) => found(row) || named(row)),
        `No function${unless} was optimized twice for one tier, in ${counted(loads.length, 'compilation')}.`);
      stuck.show(findStuck(store, activity).filter(found), tiers.some(isSlow)
        ? `No hot function${unless} stayed in a slow tier.`
        : 'This recording has no code in a tier that is known to be slow.');
    },
  };
}
