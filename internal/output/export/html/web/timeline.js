// Samples over time, stacked by tier: of the selected threads, then of each process and thread.

import { Bins, Chart, drawAxis } from './chart.js';
import { button, fill, h, keepDrawn } from './dom.js';
import { choiceName } from './lanes.js';
import { isFast, isSlow, legend } from './tiers.js';
import { Tracks } from './tracks.js';

/** @import { Lens } from './calltree.js' */
/** @import { Selection } from './profile.js' */
/** @import { Store } from './store.js' */

export class Timeline {
  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.tracks = new Tracks(store, (chart, { threads }) => {
      const { profile, selection } = store;
      const bins = this.bin(profile.samplesOf({ event: selection.filter.event, threads }));
      chart.draw(bins, (weight) => selection.amount(weight), Math.max(this.peak, bins.peak));
    });
    /** What the charts were last drawn for. */
    this.drawn = '';
    this.binCount = 1;
    this.peak = 0;
    /** @type {Selection | null} */
    this.legendOf = null;
    this.overview = new Chart('Samples over time, by tier. Drag to select a time range.');
    this.overview.canvas.id = 'overview';
    // Slow tiers do most of their work in the runtime's native code, so the samples' own colours hide a deoptimization.
    this.ribbon = new Chart('The tier of the program’s innermost function, over time');
    const { tiers } = store.profile.data;
    this.ranked = tiers.some((tier) => isSlow(tier) || isFast(tier));
    this.caption = h('b');
    this.fold = button('Hide threads', () => {
      this.list.hidden = !this.list.hidden;
      this.fold.textContent = this.list.hidden ? 'Show threads' : 'Hide threads';
    }, { class: 'link' });
    this.axis = h('div', { class: 'axis' });
    this.list = this.tracks.element;
    this.shades = [h('div', { class: 'unselected before' }), h('div', { class: 'unselected after' })];
    this.legend = h('div', { id: 'legend', class: 'legend' });
    const lanes = h('div', { class: 'lanes' },
      h('div', { class: 'track head' }, h('div'), this.axis),
      h('div', { class: 'track head overview' },
        h('div', { class: 'caption' }, this.caption, h('small', {}, 'Drag to select a time'), this.fold), this.overview.canvas),
      this.ranked && h('div', { class: 'track head ribbon' },
        h('span', { title: 'The tier of the program’s innermost function, even while it calls native code' }, 'Program’s tier'), this.ribbon.canvas),
      this.list);
    this.veil = h('div', { class: 'veil' }, ...this.shades);
    lanes.append(this.veil);
    this.element = h('section', { id: 'timeline', 'aria-label': 'Timeline' }, lanes, this.legend);
    lanes.addEventListener('pointerdown', (event) => this.drag(event));
    keepDrawn(this.overview.canvas, () => this.render());
  }

  /** The first time in sight. */
  get from() {
    return this.store.state.span.from;
  }

  /** The first time past those in sight. */
  get to() {
    return this.store.state.span.to;
  }

  /** @param {PointerEvent} press */
  drag(press) {
    const { target } = press;
    if (press.button !== 0 || !(target instanceof HTMLCanvasElement)) return;
    const { left, width } = this.overview.canvas.getBoundingClientRect();
    /** @param {PointerEvent} event */
    const timeAt = (event) => {
      const span = this.to - this.from;
      const grain = 10 ** Math.max(Math.floor(Math.log10(span / width)), 0);
      const time = this.from + span * (event.clientX - left) / width;
      return Math.min(Math.max(Math.round(time / grain) * grain, this.from), this.to);
    };
    /** @param {PointerEvent} event */
    const range = (event) => ({ from: Math.min(timeAt(press), timeAt(event)), to: Math.max(timeAt(press), timeAt(event)) });
    const dragging = new AbortController();
    const options = { signal: dragging.signal };
    target.setPointerCapture(press.pointerId);
    target.addEventListener('pointermove', (event) => this.shade(range(event)), options);
    target.addEventListener('pointerup', (event) => {
      dragging.abort();
      const { from, to } = range(event);
      const clicked = Math.abs(event.clientX - press.clientX) < 3 || from === to;
      this.store.filter(clicked ? { from: this.from, to: this.to } : { from, to });
    }, options);
    target.addEventListener('pointercancel', () => {
      dragging.abort();
      this.render();
    }, options);
  }

  /** @param {{from: number, to: number}} range */
  shade({ from, to }) {
    [from - this.from, this.to - to].forEach((time, side) => {
      this.shades[side].hidden = time <= 0;
      this.shades[side].style.width = `${Math.min(100 * time / (this.to - this.from), 100)}%`;
    });
  }

  /**
   * @param {Iterable<number>} chosen samples
   * @param {Lens} lens
   */
  bin(chosen, { owner } = this.store.selection.weights.lens) {
    const { profile } = this.store;
    const { samples, tiers } = profile.data;
    const bins = new Bins(tiers, this.from, this.to, this.binCount);
    for (const i of chosen) bins.add(profile.time[i], profile.tierOf(owner[samples.call[i]]), profile.weightOf(i));
    return bins;
  }

  render() {
    const { profile, selection } = this.store;
    const { filter } = selection;
    if (this.legendOf !== selection) this.tracks.render();
    const key = [
      filter.event, filter.threads, filter.programOnly, this.from, this.to,
      this.overview.canvas.clientWidth, document.documentElement.dataset.theme,
    ].join();
    if (key !== this.drawn) {
      this.drawn = key;
      const weights = profile.byThread({ event: filter.event, from: 0, to: profile.end });
      const thread = weights.reduce((best, weight, i) => (weight > weights[best] ? i : best), 0);
      // The busiest thread sets the scale.
      const busiest = profile.samplesOf({ event: filter.event, threads: [thread] });
      /** @param {number} weight */
      const spell = (weight) => selection.amount(weight);
      // With fewer samples to a column, their rounding would look like a pattern.
      const inSight = busiest.filter((i) => profile.time[i] >= this.from && profile.time[i] < this.to).length;
      this.binCount = Math.ceil(Math.min(Math.max(inSight / 12, 30), Math.max(this.overview.canvas.clientWidth / 3, 1)));
      this.peak = this.bin(busiest).peak;
      this.overview.draw(this.bin(selection.anyTime), spell);
      if (this.ranked) {
        const lens = profile.lens(true);
        const { samples, outside } = profile.data;
        this.ribbon.draw(this.bin(selection.anyTime.filter((i) => lens.owner[samples.call[i]] !== outside), lens), spell, 0);
      }
      drawAxis(this.axis, this.from, this.to);
      this.tracks.redraw();
    }
    this.caption.textContent = choiceName(selection);
    this.fold.hidden = !this.list.firstChild;
    this.veil.style.width = `${this.overview.canvas.clientWidth}px`;
    this.shade(filter);
    if (this.legendOf !== selection) {
      this.legendOf = selection;
      const { tiers } = profile.data;
      const { self, total } = selection.weights.tally(tiers.length, (call) => profile.tierOf(call));
      fill(this.legend, legend(tiers, total, self, (weight) => selection.share(weight)));
    }
  }
}
