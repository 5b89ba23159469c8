// The flame graph of the selected samples, coloured by tier.

import { Box } from './boxes.js';
import { button, empty, fill, h, switcher } from './dom.js';
import { Flame } from './flame.js';
import { sampleCount, share } from './format.js';
import { present, tierLabel } from './tiers.js';
import { figures } from './tooltip.js';

/** @import { Child } from './dom.js' */
/** @import { View } from './shell.js' */
/** @import { Store } from './store.js' */

/**
 * Returns the controls that both flame graphs have.
 * @param {Flame} flame
 * @param {(inverted: boolean) => void} invert
 */
export function flameControls(flame, invert) {
  return {
    direction: switcher('Direction', { down: 'Top down', inverted: 'Inverted' }, (choice) => invert(choice === 'inverted')),
    reset: button('Reset zoom', () => flame.zoom(flame.root), { id: 'reset-zoom' }),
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
  const name = (box) => (box.parent ? functions[box.fn].name : 'all');
  /** @type {(label: Child, weight: number) => Child[]} */
  const figure = (label, weight) => [label, store.selection.share(weight), sampleCount(weight)];

  const flame = new Flame(new Box(store.selection.weights, false), {
    name,
    share: (box) => store.selection.share(box.weight),
    shades: (box) => mixOf(box).map((tier) => [tier.shade, tier.weight]),
    describe: (box) => [
      h('b', { class: 'name' }, name(box)),
      box.parent && h('div', { class: 'where' }, functions[box.fn].where),
      figures([figure('Total', box.weight), figure('Self', box.self)]),
      box.parent && figures(mixOf(box).map((tier) =>
        [tierLabel(tier), share(tier.weight, box.weight), sampleCount(tier.weight)])),
    ],
    select: (box) => store.choose(box.fn),
    open: (box) => box.parent && store.open(box.fn),
  });
  const { direction, reset, hint } = flameControls(flame, (inverted) => {
    flame.show(new Box(store.selection.weights, inverted));
    render();
  });
  const status = h('div', { id: 'flame-status', class: 'status', 'aria-live': 'polite' });
  const nothing = empty('No samples are selected.');
  let lastSubject = '';

  function render() {
    const { selection } = store;
    const { event, process, thread, programOnly } = selection.filter;
    const subject = [event, process, thread, programOnly].join();
    if (flame.root.weights !== selection.weights) flame.show(new Box(selection.weights, flame.root.inverted), subject === lastSubject);
    lastSubject = subject;
    flame.matches = store.matches;
    flame.element.hidden = selection.weights.sum === 0;
    nothing.hidden = !flame.element.hidden;
    reset.disabled = flame.zoomed === flame.root;
    const box = flame.cursor;
    fill(status, !box.parent ? [hint] : [
      h('b', { class: 'name' }, name(box)),
      h('span', {}, `Total ${selection.share(box.weight)} (${sampleCount(box.weight)}), `,
        `self ${selection.share(box.self)} (${sampleCount(box.self)})`),
      button('Source and code', () => store.open(box.fn), { class: 'link' }),
    ]);
    flame.draw();
    flame.skipStartUp(functions);
  }
  return {
    id: 'flame', label: 'Flame graph', render,
    element: h('section', {}, h('div', { class: 'toolbar' }, direction, reset, status), nothing, flame.element),
  };
}
