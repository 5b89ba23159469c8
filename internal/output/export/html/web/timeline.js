// Samples over time, stacked by tier: of the selected threads, then of each process and thread.

import { Bins, Chart, drawAxis } from './chart.js';
import { button, fill, h, keepDrawn } from './dom.js';
import { sampleCount, share } from './format.js';
import { isFast, isSlow, legend } from './tiers.js';

/** @import { Lens } from './calltree.js' */
/** @import { Selection } from './profile.js' */
/** @import { Store } from './store.js' */

/** @typedef {{process: number, thread: number, samples: number[], weight: number}} Lane */
/** @typedef {Lane & {chart: Chart, label: HTMLElement, stale: boolean, inSight: boolean}} Track */

/** The quieter threads of a larger recording are still in the thread filter. */
const MOST_TRACKS = 500;
const TRACK_HEIGHT = 19;

/** @type {(a: Lane, b: Lane) => number} */
const busierFirst = (a, b) => b.weight - a.weight;

/**
 * Groups an event's samples by process and thread, the busiest first.
 * @param {Store} store
 * @returns {{whole: Lane, threads: Lane[]}[]}
 */
export function lanesOf({ profile, selection }) {
  const { processes, threads, samples } = profile.data;
  /** @type {(process: number, thread: number) => Lane} */
  const lane = (process, thread) => ({ process, thread, samples: [], weight: 0 });
  const groups = processes.map((_, i) => ({ whole: lane(i, -1), threads: /** @type {Lane[]} */ ([]) }));
  const byThread = threads.map((thread, i) => lane(thread.process, i));
  for (const i of profile.samplesOf({ event: selection.filter.event, process: -1, thread: -1 })) {
    const own = byThread[samples.thread[i]];
    for (const holder of [own, groups[own.process].whole]) {
      holder.samples.push(i);
      holder.weight += profile.weightOf(i);
    }
  }
  for (const own of byThread.sort(busierFirst)) if (own.samples.length > 0) groups[own.process].threads.push(own);
  return groups.filter((group) => group.threads.length > 0).sort((a, b) => busierFirst(a.whole, b.whole));
}

/**
 * @param {Store} store
 * @param {{process: number, thread: number}} lane
 */
export function laneName({ profile: { data } }, { process, thread }) {
  if (thread >= 0) return `${data.threads[thread].name} ${data.threads[thread].tid}`;
  return process >= 0 ? `${data.processes[process].name} (pid ${data.processes[process].pid})` : 'All threads';
}

export class Timeline {
  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    /** The times in sight. */
    this.from = 0;
    this.to = store.profile.end;
    /** @type {Track[]} */
    this.tracks = [];
    this.tracksOf = -1;
    /** What the charts were last drawn for. */
    this.drawn = '';
    this.binCount = 1;
    this.peak = 0;
    /** @type {number[]} The busiest thread's samples, which set the scale. */
    this.busiest = [];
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
    this.list = h('div', { class: 'tracks' });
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
    this.observer = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) {
        const track = this.tracks.find(({ chart }) => chart.canvas === target);
        if (track) track.inSight = isIntersecting;
      }
      this.drawTracks();
    });
    lanes.addEventListener('pointerdown', (event) => this.drag(event));
    keepDrawn(this.overview.canvas, () => this.render());
  }

  /**
   * Spreads a time range over the whole width.
   * @param {number} from
   * @param {number} to
   */
  magnify(from, to) {
    this.from = from;
    this.to = to;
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

  listTracks() {
    const { store } = this;
    const groups = lanesOf(store);
    const sum = groups.reduce((weight, group) => weight + group.whole.weight, 0);
    // A track that would repeat the one above it is left out.
    const lanes = groups.flatMap(({ whole, threads }) =>
      [...(groups.length > 1 ? [whole] : []), ...(threads.length > 1 ? threads : [])]);
    this.observer.disconnect();
    this.tracks = lanes.slice(0, MOST_TRACKS).map((lane) => {
      const name = laneName(store, lane);
      const label = button(null, () => {
        const again = label.ariaPressed === 'true';
        store.filter({ process: again ? -1 : lane.process, thread: again ? -1 : lane.thread });
      }, { class: lane.thread < 0 ? 'process' : 'thread', title: `Show only ${name}` });
      fill(label, [h('span', {}, name), h('small', {}, share(lane.weight, sum))]);
      const chart = new Chart(`Samples of ${name} over time`);
      this.observer.observe(chart.canvas);
      return { ...lane, chart, label, stale: true, inSight: false };
    });
    fill(this.list, this.tracks.map(({ label, chart }) => h('div', { class: 'track' }, label, chart.canvas)));
    this.list.style.height = `${TRACK_HEIGHT * Math.min(lanes.length, groups.length > 1 ? 6 : 3)}px`;
    if (lanes.length > MOST_TRACKS) this.list.append(h('p', { class: 'hint' }, 'The thread filter lists the others.'));
    this.busiest = groups.flatMap((group) => group.threads).sort(busierFirst)[0]?.samples ?? [];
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

  drawTracks() {
    for (const track of this.tracks) {
      if (!track.stale || !track.inSight) continue;
      const bins = this.bin(track.samples);
      track.chart.draw(bins, sampleCount, Math.max(this.peak, bins.peak));
      track.stale = false;
    }
  }

  render() {
    const { profile, selection } = this.store;
    const { filter } = selection;
    if (this.tracksOf !== filter.event) this.listTracks();
    this.tracksOf = filter.event;
    const key = [
      filter.event, filter.process, filter.thread, filter.programOnly, this.from, this.to,
      this.overview.canvas.clientWidth, document.documentElement.dataset.theme,
    ].join();
    if (key !== this.drawn) {
      this.drawn = key;
      const { busiest } = this;
      // With fewer samples to a column, their rounding would look like a pattern.
      const inSight = busiest.filter((i) => profile.time[i] >= this.from && profile.time[i] < this.to).length;
      this.binCount = Math.ceil(Math.min(Math.max(inSight / 12, 30), Math.max(this.overview.canvas.clientWidth / 3, 1)));
      this.peak = this.bin(busiest).peak;
      this.overview.draw(this.bin(selection.anyTime), sampleCount);
      if (this.ranked) {
        const lens = profile.lens(true);
        const { samples, outside } = profile.data;
        this.ribbon.draw(this.bin(selection.anyTime.filter((i) => lens.owner[samples.call[i]] !== outside), lens), sampleCount, 0);
      }
      drawAxis(this.axis, this.from, this.to);
      for (const track of this.tracks) track.stale = true;
      this.drawTracks();
    }
    for (const { label, process, thread } of this.tracks) {
      label.ariaPressed = String(process === filter.process && thread === filter.thread);
    }
    this.caption.textContent = laneName(this.store, filter);
    this.fold.hidden = this.tracks.length === 0;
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
