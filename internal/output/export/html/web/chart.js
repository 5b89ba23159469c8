// Columns over time, stacked by tier, and the axis that goes with them.

import { fill, h, prepare } from './dom.js';
import { duration } from './format.js';
import { colour } from './theme.js';
import { present, tierLabel } from './tiers.js';
import { explain, figures } from './tooltip.js';

/** @import { Tier } from './tiers.js' */

/** Sums by tier, in equal steps of time. */
export class Bins {
  /**
   * @param {Tier[]} tiers
   * @param {number} from
   * @param {number} to
   * @param {number} count
   */
  constructor(tiers, from, to, count) {
    this.tiers = tiers;
    this.from = from;
    this.to = to;
    this.step = (to - from) / count;
    this.columns = Array.from({ length: count }, () => new Float64Array(tiers.length));
  }

  /**
   * @param {number} time outside the bins, it is ignored
   * @param {number} tier
   * @param {number} weight
   */
  add(time, tier, weight) {
    const at = Math.floor((time - this.from) / this.step);
    if (at >= 0 && at < this.columns.length) this.columns[at][tier] += weight;
  }

  /** The height of the tallest column. */
  get peak() {
    return Math.max(...this.columns.map((column) => column.reduce((a, b) => a + b, 0)));
  }
}

export class Chart {
  /** @param {string} label */
  constructor(label) {
    this.canvas = h('canvas', { class: 'chart', role: 'img', 'aria-label': label });
    /** @type {{bins: Bins, spell: (weight: number) => string} | null} */
    this.shown = null;
    explain(this.canvas, (x) => {
      if (!this.shown) return null;
      const { bins, spell } = this.shown;
      const at = Math.floor(x / this.canvas.clientWidth * bins.columns.length);
      const parts = present(bins.tiers, bins.columns[at] ?? []).reverse();
      return [
        h('b', {}, `At ${duration(bins.from + at * bins.step)}, for ${duration(bins.step)}`),
        parts.length > 0 && figures(parts.map((part) => [tierLabel(part), spell(part.weight)])),
      ];
    });
  }

  /**
   * @param {Bins} bins
   * @param {(weight: number) => string} spell
   * @param {number} peak the weight that fills the height; with 0, every column does
   */
  draw(bins, spell, peak = bins.peak) {
    this.shown = { bins, spell };
    const { context, width, height } = prepare(this.canvas);
    const order = present(bins.tiers, bins.tiers.map(() => 1));
    /** @param {number} at */
    const edge = (at) => Math.round(at * width / bins.columns.length * devicePixelRatio) / devicePixelRatio;
    bins.columns.forEach((column, at) => {
      const sum = column.reduce((a, b) => a + b, 0);
      // Something is never drawn as nothing.
      const scale = Math.min(Math.max(height / peak, 1.5 / sum), height / sum);
      let y = height;
      for (const { index, shade } of order) {
        if (column[index] === 0) continue;
        context.fillStyle = colour(shade);
        y -= column[index] * scale;
        context.fillRect(edge(at), y, edge(at + 1) - edge(at), column[index] * scale);
      }
    });
  }
}

/**
 * Labels an axis with round times.
 * @param {HTMLElement} axis
 * @param {number} from
 * @param {number} to
 */
export function drawAxis(axis, from, to) {
  const width = Math.max(axis.clientWidth, 100);
  const least = Math.max((to - from) * 80 / width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const [size, unit] = to >= 2e6 ? [1e6, 's'] : [1e3, 'ms'];
  const ticks = [];
  for (let time = Math.ceil(from / step) * step; time < to - 58 * (to - from) / width; time += step) {
    const tick = h('span', {}, `${time / size} ${unit}`);
    tick.style.left = `${100 * (time - from) / (to - from)}%`;
    ticks.push(tick);
  }
  fill(axis, ticks);
}
