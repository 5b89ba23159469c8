// One function: its tiers over time, its source, and the machine code of each compiled version.

import { unpack } from './blocks.js';
import { calleesByRow } from './callees.js';
import { Bins, Chart } from './chart.js';
import { commandButtons } from './commands.js';
import { button, checkbox, empty, fill, h, keepDrawn } from './dom.js';
import { bytes, count, duration, shortPath } from './format.js';
import { functionHeading } from './functions.js';
import { Listing, pairsOf, tallyRows } from './listing.js';
import { tierLabel } from './tiers.js';

/** @import { Child } from './dom.js' */
/** @import { Row } from './listing.js' */
/** @import { Selection } from './profile.js' */
/** @import { View } from './shell.js' */
/** @import { Store } from './store.js' */

/**
 * @typedef {object} Excerpt columns, with a row for each line
 * @property {string} file
 * @property {string} [note]
 * @property {boolean} [missing] the lines have no text
 * @property {number[]} line
 * @property {string[]} text
 * @property {number[]} frames pairs of a frame and its row
 */

/**
 * @typedef {object} Version columns, with a row for each instruction
 * @property {number} tier
 * @property {string} address
 * @property {number} size
 * @property {number} [time] of its compilation
 * @property {string} [host] the function that it was inlined into
 * @property {string} [note]
 * @property {number[]} skip the bytes left out before each row
 * @property {number[]} length
 * @property {string[]} text
 * @property {Record<number, string>} targets
 * @property {number[]} excerpt or -1
 * @property {number[]} line or 0
 * @property {number[]} frames pairs of a frame and its row, which may be -1
 */

/** @typedef {{note?: string, excerpts: Excerpt[], versions: Version[]}} Code */

/** What a version has that came without instructions. */
const UNLISTED = {
  note: 'This machine code has few samples of its own, and was left out to keep the report small. jitscope annotate --full shows it.',
  skip: [], length: [], text: [], targets: {}, excerpt: [], line: [],
};

/** More versions than this go in a menu. */
const MOST_CHIPS = 6;
/** The most links that one call gets. */
const MOST_CALLEES = 8;

/** @param {Float64Array} weights */
const sum = (weights) => weights.reduce((a, b) => a + b, 0);

/**
 * @param {Selection} selection
 * @param {number} fn
 * @param {Code} code
 * @param {Version | undefined} only
 */
function sourceRows(selection, fn, { excerpts }, only) {
  const counted = only && new Set(pairsOf(only.frames).map(([frame]) => frame));
  /** @type {(Row | string)[]} */
  const rows = [];
  let whole = 0;
  excerpts.forEach((excerpt, index) => {
    const pairs = pairsOf(excerpt.frames).filter(([frame]) => !counted || counted.has(frame));
    const { self, total } = tallyRows(selection, excerpt.line.length, pairs);
    whole += sum(self);
    if (excerpts.length > 1) rows.push(excerpt.file);
    excerpt.line.forEach((number, i) => {
      if (i > 0 && number > excerpt.line[i - 1] + 1 && !excerpt.missing) rows.push('⋯');
      rows.push({ label: String(number), content: () => [excerpt.text[i]], place: `${index}:${number}`, self: self[i], total: total[i] });
    });
  });
  const placed = new Set(excerpts.flatMap((excerpt) => pairsOf(excerpt.frames).map(([frame]) => frame)));
  const owners = selection.profile.data.frames.fn;
  const others = [...owners.keys()].filter((frame) => owners[frame] === fn && !placed.has(frame) && (!counted || counted.has(frame)));
  const { self: [self], total: [total] } = tallyRows(selection, 1, others.map((frame) => [frame, 0]));
  if (total > 0 && rows.length > 0) {
    rows.unshift({ label: '', content: () => [h('i', { class: 'hint' }, '(code without a line)')], place: '', self, total });
  }
  return { rows, whole: whole + self };
}

/**
 * @param {Selection} selection
 * @param {Code} code
 * @param {Version} version
 * @param {(text: string, target: string | undefined, callees: number[]) => Child[]} spell
 */
function instructionRows(selection, { excerpts }, version, spell) {
  const { self, total } = tallyRows(selection, version.text.length, pairsOf(version.frames));
  /** @type {(Row | string)[]} */
  const rows = [];
  const called = calleesByRow(selection, pairsOf(version.frames));
  let offset = 0;
  let lastPlace = '';
  version.text.forEach((text, i) => {
    if (version.skip[i] > 0) rows.push(`⋯ ${bytes(version.skip[i])} not shown`);
    offset += version.skip[i];
    const [index, line] = [version.excerpt[i], version.line[i]];
    const place = index >= 0 && line > 0 ? `${index}:${line}` : '';
    const from = place !== '' && place !== lastPlace && (index === 0 ? `line ${line}` : `${shortPath(excerpts[index].file)}:${line}`);
    const content = () => {
      const callees = /^(call|bl)/.test(text) ? [...called.get(i) ?? []].sort((a, b) => b[1] - a[1]) : [];
      return [...spell(text, version.targets[i], callees.map(([fn]) => fn)), from && h('span', { class: 'from' }, from)];
    };
    rows.push({ label: `+0x${offset.toString(16)}`, content, place, self: self[i], total: total[i] });
    lastPlace = place;
    offset += version.length[i];
  });
  if (rows.length > 0 && offset < version.size) rows.push(`⋯ ${bytes(version.size - offset)} not shown`);
  return { rows, whole: sum(self) };
}

/**
 * @param {Store} store
 * @returns {View}
 */
export function codeView(store) {
  const { profile } = store;
  const { functions, tiers, samples } = profile.data;
  const byName = new Map(functions.map(({ name }, fn) => [name, fn]));
  /** @type {{fn: number, selection: Selection | null, code: Code, version: number, place: string, wanted: string}} */
  const shown = { fn: -1, selection: null, code: { excerpts: [], versions: [] }, version: 0, place: '', wanted: '' };

  /**
   * @param {string} place
   * @param {Listing} other
   */
  function link(place, other) {
    shown.place = place;
    source.highlight(place);
    machine.highlight(place);
    if (place !== '') other.reveal((row) => row.place === place);
  }
  /** @type {Listing} */
  const source = new Listing('source', ['Line', 'Source'], (place) => link(place, machine));
  /** @type {Listing} */
  const machine = new Listing('machine-code', ['Offset', 'Instruction'], (place) => link(place, source));
  const only = checkbox('only-version', 'Count only the version shown', (onlyVersion) => store.change({ onlyVersion }));
  const [heading, versions, about] = [h('div'), h('div', { id: 'versions' }), h('span', { class: 'hint' })];
  const history = new Chart('The samples that hold this function, by its tier, over the selected time');
  const top = h('div', { class: 'code-top' }, h('div', { class: 'heading' }, heading, commandButtons(store, 'code')), h('div', { class: 'history-chart' }, h('small', {}, 'Its tier over the selected time'), history.canvas));
  const panes = h('div', { class: 'split' },
    h('div', { class: 'pane' }, h('div', { class: 'pane-head' }, h('h3', {}, 'Source'), only.label), source.element),
    h('div', { class: 'pane' }, h('div', { class: 'pane-head' }, h('h3', {}, 'Machine code'), about), versions, machine.element));
  const nothing = empty('No samples are selected.');

  function drawHistory() {
    const { selection } = store;
    const { tree } = profile;
    // The innermost call of the function on each call's stack.
    const inner = new Int32Array(tree.size);
    for (let call = 0; call < tree.size; call++) {
      inner[call] = tree.fn[call] === shown.fn ? call : tree.parent[call] < 0 ? -1 : inner[tree.parent[call]];
    }
    const columns = Math.ceil(Math.min(Math.max(selection.weights.sum / 15, 20), Math.max(history.canvas.clientWidth / 4, 1)));
    const bins = new Bins(tiers, selection.filter.from, selection.filter.to, columns);
    for (const i of selection.anyTime) {
      const call = inner[samples.call[i]];
      if (call >= 0) bins.add(profile.time[i], profile.tierOf(call), profile.weightOf(i));
    }
    history.draw(bins, (weight) => selection.amount(weight));
  }
  keepDrawn(history.canvas, drawHistory);

  /**
   * Sets off an instruction's operation, and makes its targets links.
   * @param {string} text
   * @param {string | undefined} target
   * @param {number[]} callees those that the stacks show
   */
  function spell(text, target, callees) {
    const [, operation, operands] = /^(\S*)\s*(.*)$/.exec(text) ?? [];
    const callee = byName.get(target ?? '') ?? -1;
    const jump = /^(.*)(\+0x[0-9a-f]+)$/.exec(operands);
    const land = () => machine.reveal((row) => row.label === jump?.[2]) && machine.focus();
    /** @type {Child[]} */
    const parts = [h('b', {}, `${operation} `)];
    if (jump && /^(|.*[ ,])$/.test(jump[1])) parts.push(jump[1], button(jump[2], land, { class: 'link', tabindex: '-1' }));
    else parts.push(operands);
    const sampled = store.selection.byFunction.total[callee] > 0;
    const linked = sampled ? [callee] : callees;
    /** @type {Child[]} */
    const targets = linked.slice(0, MOST_CALLEES).map((fn) => button(functions[fn].name, () => store.open(fn), { class: 'link', tabindex: '-1' }));
    if (target && !sampled) targets.unshift(target);
    if (linked.length > MOST_CALLEES) targets.push(`${count(linked.length - MOST_CALLEES)} more`);
    if (targets.length > 0) parts.push(' ', h('span', { class: 'target' }, ...targets.flatMap((one, i) => [i > 0 ? ', ' : '→ ', one])));
    return parts;
  }

  function showSource() {
    const { code } = shown;
    const { rows, whole } = sourceRows(store.selection, shown.fn, code, only.input.checked ? code.versions[shown.version] : undefined);
    const notes = [code.note, ...code.excerpts.map((excerpt) => excerpt.note)].filter((note) => note !== undefined);
    source.show(store.selection, whole, notes, rows);
    source.highlight(shown.place);
  }

  function tallyVersions() {
    const all = shown.code.versions;
    return tallyRows(store.selection, all.length, all.flatMap((version, i) =>
      pairsOf(version.frames).map(([frame]) => /** @type {[number, number]} */ ([frame, i]))));
  }

  /** @param {number} version */
  function chooseVersion(version) {
    store.change({ chosen: shown.fn, version }, { gesture: 'version' });
  }

  /** Returns the version that the reader chose, or else the hottest. */
  function wantedVersion() {
    const { chosen, version } = store.state;
    if (chosen === shown.fn && shown.code.versions[version]) return version;
    const { self, total } = tallyVersions();
    return [...self.keys()].sort((a, b) => self[b] - self[a] || total[b] - total[a])[0] ?? 0;
  }

  function showVersion() {
    const { selection } = store;
    const { code } = shown;
    const { self, total } = tallyVersions();
    /** @type {(version: Version, i: number) => string} */
    const detail = ({ host, time }, i) => (host ? ` inlined in ${host}` : '') + (time === undefined ? '' : ` at ${duration(time)}`) +
      `: ${selection.figure(self[i])} self, ${selection.figure(total[i])} total`;
    if (code.versions.length > MOST_CHIPS) {
      const menu = h('select', { 'aria-label': 'Compiled version' }, ...code.versions.map((version, i) =>
        h('option', { selected: i === shown.version }, `${i + 1} of ${code.versions.length}: ${tiers[version.tier].name}${detail(version, i)}`)));
      menu.addEventListener('change', () => chooseVersion(menu.selectedIndex));
      fill(versions, [menu]);
    } else {
      fill(versions, code.versions.map((version, i) => button(
        h('span', {}, tierLabel(tiers[version.tier]), h('small', {}, detail(version, i))),
        () => chooseVersion(i), { 'aria-pressed': String(i === shown.version) })));
    }
    const version = code.versions[shown.version];
    versions.hidden = !version;
    only.label.hidden = code.versions.length < 2;
    about.textContent = version ? `${bytes(version.size)} at ${version.address}` : '';
    if (!version) {
      machine.show(selection, 0, ['There is no machine code to show: no symbol says where this code starts and ends.'], []);
      return;
    }
    const { rows, whole } = instructionRows(selection, code, version, spell);
    machine.show(selection, whole, version.note ? [version.note] : [], rows);
    machine.highlight(shown.place);
  }

  return {
    id: 'code', label: 'Source and code',
    element: h('section', {}, nothing, top, panes),
    focus: () => source.focus() || machine.focus() || top.querySelector('button')?.focus(),
    async render() {
      const listings = /** @type {(Code | null)[]} */ (await unpack('code'));
      const { fn, selection, state } = store;
      top.hidden = panes.hidden = fn < 0;
      nothing.hidden = fn >= 0;
      const wanted = [fn, state.version, state.onlyVersion].join();
      if (fn < 0 || (wanted === shown.wanted && selection === shown.selection)) return;
      const [another, before, focused] = [fn !== shown.fn, shown.version, versions.contains(document.activeElement)];
      Object.assign(shown, { fn, selection, wanted });
      if (another) {
        shown.code = listings[fn] ?? { note: 'This is a group of samples, not a function.', excerpts: [], versions: [] };
        shown.code.versions = shown.code.versions.map((version) => (version.text ? version : { ...UNLISTED, ...version }));
        shown.place = '';
      }
      shown.version = wantedVersion();
      only.input.checked = state.onlyVersion;
      fill(heading, functionHeading(store, fn));
      drawHistory();
      showVersion();
      showSource();
      if (another) {
        for (const listing of [source, machine]) {
          listing.scroller.scrollTo(0, 0);
          if (!listing.reveal((row) => row.place !== '' && row.total > 0) || listing === machine) listing.reveal(() => true);
          listing.follow();
        }
      } else if (shown.version !== before && !machine.reveal((row) => shown.place !== '' && row.place === shown.place)) {
        machine.reveal(() => true);
      }
      if (focused) /** @type {HTMLElement | null} */ (versions.querySelector('select, [aria-pressed="true"]'))?.focus();
    },
  };
}
