// The flame graph of the selected samples, coloured by tier.

import { Box } from './boxes.js';
import { commandButtons } from './commands.js';
import { button, empty, fill, h, showChoice, switcher } from './dom.js';
import { Flame } from './flame.js';
import { share, shorterName } from './format.js';
import { present, tierLabel } from './tiers.js';
import { figures } from './tooltip.js';

/** @import { Child } from './dom.js' */
/** @import { View } from './shell.js' */
/** @import { Store } from './store.js' */

const HOTTEST = 6;
/** The length that their names are shortened toward. */
const BRIEF = 26;
/** A box that is brought into sight gets at least this part of the width. */
const LEGIBLE = 0.03;
/** The rows to show around it. */
const MARGIN = 4;

/**
 * @param {string} name
 * @returns {string}
 */
function brief(name) {
  const shorter = name.length > BRIEF && shorterName(name);
  return shorter ? brief(shorter) : name;
}

/**
 * Returns the controls that both flame graphs have.
 * @param {Flame} flame
 * @param {(inverted: boolean) => void} invert
 */
export function flameControls(flame, invert) {
  return {
    direction: switcher('Direction', { down: 'Top down', inverted: 'Inverted' }, (choice) => invert(choice === 'inverted')),
    reset: button('Reset zoom', () => flame.reset(), { id: 'reset-zoom' }),
    hint: h('span', { class: 'hint' }, 'Click or Enter zooms · arrows move · Esc resets · double-click or O opens'),
  };
}

/**
 * @param {Store} store
 * @returns {View}
 */
export function flameView(store) {
  const { profile } = store;
  const { functions, tiers } = profile.data;
  /** @type {WeakMap<Box, ReturnType<typeof present>>} */
  const mixes = new WeakMap();
  /** @param {Box} box */
  function mixOf(box) {
    let mix = mixes.get(box);
    if (!mix) {
      const weights = tiers.map(() => 0);
      box.calls.forEach((call, i) => {
        weights[profile.tierOf(call)] += box.weightOf(i);
      });
      mixes.set(box, mix = present(tiers, weights));
    }
    return mix;
  }
  /** @param {Box} box */
  const name = (box) => (box.parent ? functions[box.fn].name : store.selection.outside > 0 ? 'the program' : 'all');
  /** @type {(label: Child, weight: number) => Child[]} */
  const figure = (label, weight) => [label, store.selection.share(weight), store.selection.amount(weight)];

  /** @type {Flame} */
  const flame = new Flame(new Box(store.selection.weights, store.state.inverted), {
    name,
    share: (box) => store.selection.share(box.weight),
    shades: (box) => mixOf(box).map((tier) => [tier.shade, tier.weight]),
    describe: (box) => [
      h('b', { class: 'name' }, name(box)),
      box.parent && h('div', { class: 'where' }, functions[box.fn].where),
      figures([figure('Total', box.weight), figure('Self', box.self)]),
      box.parent && figures(mixOf(box).map((tier) =>
        [tierLabel(tier), share(tier.weight, box.weight), store.selection.amount(tier.weight)])),
    ],
    select: (box) => keep(flame.zoomed, box.fn),
    enter: () => !flame.cursor.parent && store.choose(store.fn, { reveal: true }),
    open: (box) => box.parent && store.open(box.fn),
  });
  const { direction, reset, hint } = flameControls(flame, (inverted) => store.change({ inverted }));
  const summary = h('span', { class: 'summary', 'aria-live': 'polite' });
  const commands = commandButtons(store, 'flame');
  const status = h('div', { id: 'flame-status', class: 'status' }, summary, commands);
  const hottest = h('div', { id: 'hottest' });
  const nothing = empty('No samples are selected.');
  /** What the graph was last laid out for. */
  const shown = { subject: '', steps: '', zoomed: flame.root, selection: /** @type {unknown} */ (null) };
  const wantedSteps = () => (store.state.inverted ? store.state.invertedZoom : store.state.zoom);

  /** @param {Box} box */
  const zoomTo = (box) => ({ [box.inverted ? 'invertedZoom' : 'zoom']: box.path.slice(1).map(({ fn }) => fn) });

  /**
   * Puts a zoom and a function in the store.
   * @param {Box} zoomed
   * @param {number} chosen
   */
  function keep(zoomed, chosen) {
    if (zoomed === shown.zoomed) return store.choose(chosen, { gesture: 'cursor' });
    store.change({ chosen, ...zoomTo(zoomed) });
  }

  /**
   * Returns a function's box in the zoomed part of the graph.
   * @param {number} fn
   */
  function boxOf(fn) {
    const { cursor, zoomed } = flame;
    if (cursor.fn === fn && (cursor.path.includes(zoomed) || zoomed.path.includes(cursor))) return cursor;
    if (fn < 0 || zoomed.fn === fn) return zoomed;
    return zoomed.find(fn) ?? zoomed.path.findLast((box) => box.fn === fn);
  }

  function reveal() {
    const { fn } = store;
    const near = boxOf(fn);
    const box = near ?? flame.root.find(fn);
    if (!box) return;
    const top = near ? flame.zoomed : flame.root;
    const zoomed = box.path.slice(top.depth).find((above) => box.weight >= LEGIBLE * above.weight) ?? top;
    flame.cursor = box;
    if (zoomed !== flame.zoomed) store.change(zoomTo(zoomed), { amends: true });
    flame.point(box, MARGIN);
  }

  /** Makes the graph follow the store. */
  function layOut() {
    const { selection, state: { inverted, filter } } = store;
    const subject = [filter.event, filter.threads, filter.programOnly, inverted].join();
    const steps = wantedSteps().filter((fn) => selection.byFunction.total[fn] > 0);
    const fresh = flame.root.weights !== selection.weights || flame.root.inverted !== inverted;
    if (fresh) flame.show(new Box(selection.weights, inverted), subject === shown.subject);
    const moved = fresh || steps.join() !== shown.steps;
    if (moved) {
      flame.zoomed = flame.root.descend(steps);
      flame.rows = [];
    }
    Object.assign(shown, { subject, steps: steps.join(), zoomed: flame.zoomed });
    const box = boxOf(store.chosen) ?? flame.zoomed;
    const arrived = box !== flame.cursor || fresh;
    flame.cursor = box;
    flame.draw();
    if (!inverted) flame.skipStartUp(functions);
    if (arrived && box.parent) flame.point(box, MARGIN);
  }

  function listHottest() {
    const { selection } = store;
    if (shown.selection === selection) return;
    shown.selection = selection;
    fill(hottest, [h('b', {}, 'Hottest'), ...selection.hottest.slice(0, HOTTEST).map(({ fn, weight }) => button(
      h('span', {}, h('b', {}, selection.share(weight)), ` ${brief(functions[fn].name)}`), () => store.open(fn, 'flame'),
      { title: `${functions[fn].name} ${functions[fn].where}\nIts own time, with that of the native code that it calls` }))]);
  }

  function render() {
    const { selection } = store;
    flame.matches = store.matches;
    hottest.hidden = flame.element.hidden = selection.weights.sum === 0;
    nothing.hidden = !flame.element.hidden;
    showChoice(direction, store.state.inverted ? 'inverted' : 'down');
    listHottest();
    layOut();
    reset.disabled = flame.zoomed === flame.root;
    const box = flame.cursor;
    commands.hidden = !box.parent || box.fn !== store.chosen;
    fill(summary, !box.parent ? [hint] : [
      h('b', { class: 'name' }, name(box)),
      h('span', {}, `Total ${selection.share(box.weight)} (${selection.amount(box.weight)}), `,
        `self ${selection.share(box.self)} (${selection.amount(box.self)})`),
    ]);
  }
  return {
    id: 'flame', label: 'Flame graph', render, reveal,
    focus: () => flame.canvas.focus({ preventScroll: true }),
    element: h('section', {}, h('div', { class: 'toolbar' }, direction, reset, status), hottest, nothing, flame.element),
  };
}
