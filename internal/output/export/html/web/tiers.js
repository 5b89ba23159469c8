// How tiers and kinds of code are shown. Tiers of the same rank share a shade.

import { h } from './dom.js';
import { share } from './format.js';

/** @typedef {{name: string, shade: string}} Tier */

/** In the order of legends and stacks: from slow to fast, then what is not the program's. */
const SHADES = {
  interpreted: 'Interpreted',
  baseline: 'Compiled quickly, without optimization',
  mid: 'Partly optimized',
  optimized: 'Fully optimized',
  jit: 'The program’s code, in a tier that has no rank',
  stub: 'The runtime’s stubs and builtins',
  native: 'Native code',
  kernel: 'The kernel',
  unknown: 'Code or callers that are not known',
};

/** @param {Tier} tier */
export const isSlow = ({ shade }) => shade === 'interpreted' || shade === 'baseline';
/** @param {Tier} tier */
export const isFast = ({ shade }) => shade === 'mid' || shade === 'optimized';

/**
 * Returns the tiers that have weight, in the order of their shades.
 * @param {Tier[]} tiers
 * @param {ArrayLike<number>} weights by tier
 */
export function present(tiers, weights) {
  const order = Object.keys(SHADES);
  return tiers.map((tier, index) => ({ ...tier, index, weight: weights[index] }))
    .filter((tier) => tier.weight > 0)
    .sort((a, b) => order.indexOf(a.shade) - order.indexOf(b.shade));
}

/**
 * Returns a name behind a swatch.
 * @param {Tier} tier
 */
export function tierLabel({ name, shade }) {
  return h('span', { class: 'tier' }, h('i', { class: `swatch ${shade}` }), name);
}

/**
 * Returns an entry for each shade that is in use, with its tiers' names.
 * @param {Tier[]} tiers
 * @param {ArrayLike<number>} used above zero for the tiers to list
 * @param {ArrayLike<number>} weights
 * @param {(weight: number) => string} spell
 */
export function legend(tiers, used, weights, spell) {
  const listed = present(tiers, used);
  return Object.entries(SHADES).map(([shade, meaning]) => {
    const own = listed.filter((tier) => tier.shade === shade);
    const weight = own.reduce((sum, tier) => sum + weights[tier.index], 0);
    return own.length > 0 && h('span', { class: 'entry', title: meaning },
      tierLabel({ name: own.map((tier) => tier.name).join(', '), shade }), ' ', weight > 0 && h('b', {}, spell(weight)));
  });
}

/**
 * Returns a bar that is split by tier.
 * @param {Tier[]} tiers
 * @param {number[]} weights
 * @param {number} full the weight that fills it
 */
export function tierBar(tiers, weights, full) {
  const sum = weights.reduce((a, b) => a + b, 0);
  const parts = present(tiers, weights);
  const title = parts.map((part) => `${part.name} ${share(part.weight, sum)}`).join(', ');
  return h('span', { class: 'bar', role: 'img', title }, ...parts.map((part) => {
    const piece = h('i', { class: part.shade });
    piece.style.width = `${100 * part.weight / full}%`;
    return piece;
  }));
}
