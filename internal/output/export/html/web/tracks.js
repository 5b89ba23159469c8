// The timeline's track for each process, pool and thread.

import { Chart } from './chart.js';
import { button, fill, h } from './dom.js';
import { share } from './format.js';
import { isLane, laneWeight } from './lanes.js';

/** @import { Lane } from './lanes.js' */
/** @import { Store } from './store.js' */

/**
 * @typedef {object} Track
 * @property {Lane} lane
 * @property {Lane | null} pool the one that it is folded into
 * @property {Chart} chart
 * @property {HTMLElement} row
 * @property {HTMLElement} label
 * @property {HTMLElement} figure
 * @property {boolean} stale
 * @property {boolean} inSight
 */

/** The quieter threads of a larger recording are still in the thread menu. */
const MOST_TRACKS = 500;
const MOST_OF_POOL = 50;
const TRACK_HEIGHT = 19;

export class Tracks {
  /**
   * @param {Store} store
   * @param {(chart: Chart, lane: Lane) => void} draw
   */
  constructor(store, draw) {
    this.store = store;
    this.draw = draw;
    /** @type {Track[]} */
    this.tracks = [];
    this.event = -1;
    this.element = h('div', { class: 'tracks', role: 'toolbar', 'aria-orientation': 'vertical', 'aria-label': 'Processes and threads' });
    this.element.addEventListener('keydown', (event) => this.press(event));
    this.observer = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) {
        const track = this.tracks.find(({ chart }) => chart.canvas === target);
        if (track) track.inSight = isIntersecting;
      }
      this.drawStale();
    });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const step = Number(event.key === 'ArrowDown') - Number(event.key === 'ArrowUp');
    if (step === 0) return;
    event.preventDefault();
    const shown = this.tracks.filter(({ row }) => !row.hidden);
    const next = shown[shown.findIndex(({ label }) => label === event.target) + step];
    if (next) this.enterAt(next);
    next?.label.focus();
  }

  /**
   * Makes a track the list's one stop for the Tab key.
   * @param {Track | undefined} entry
   */
  enterAt(entry) {
    for (const track of this.tracks) track.label.tabIndex = track === entry ? 0 : -1;
  }

  /**
   * @param {Lane} lane
   * @param {boolean} adding whether the other picked threads stay
   */
  pick(lane, adding) {
    const picked = this.store.state.filter.threads;
    const [before, own] = [new Set(picked), new Set(lane.threads)];
    let threads = isLane(lane, picked) ? [] : lane.threads;
    if (adding) {
      const present = lane.threads.every((thread) => before.has(thread));
      threads = present ? [...before].filter((thread) => !own.has(thread)) : [...new Set([...before, ...own])].sort((a, b) => a - b);
    }
    this.store.filter({ threads: threads.length > 0 ? threads : null });
  }

  /**
   * @param {Lane} lane
   * @param {Lane | null} pool
   * @returns {Track}
   */
  track(lane, pool) {
    const figure = h('small');
    const label = button(null, (event) => this.pick(lane, event.ctrlKey || event.metaKey || event.shiftKey),
      { class: pool ? 'member' : lane.kind, title: `Show only ${lane.name}` });
    fill(label, [h('span', {}, lane.name), figure]);
    const chart = new Chart(`Samples of ${lane.name} over time`);
    this.observer.observe(chart.canvas);
    return { lane, pool, chart, label, figure, row: h('div', { class: 'track' }, label, chart.canvas), stale: true, inSight: false };
  }

  list() {
    const processes = this.store.profile.lanes(this.event);
    // A track that would repeat the one above it is left out.
    const lanes = processes.flatMap((process) =>
      [...(processes.length > 1 ? [process] : []), ...(process.threads.length > 1 ? process.parts : [])]);
    this.observer.disconnect();
    this.tracks = lanes.slice(0, MOST_TRACKS).flatMap((lane) => [
      this.track(lane, null), ...(lane.kind === 'pool' ? lane.parts.slice(0, MOST_OF_POOL) : []).map((member) => this.track(member, lane)),
    ]);
    fill(this.element, this.tracks.map(({ row }) => row));
    this.element.style.height = `${TRACK_HEIGHT * Math.min(lanes.length, processes.length > 1 ? 6 : 3)}px`;
    if (lanes.length > MOST_TRACKS) this.element.append(h('p', { class: 'hint' }, 'The thread menu lists the others.'));
  }

  drawStale() {
    for (const track of this.tracks) {
      if (!track.stale || !track.inSight) continue;
      this.draw(track.chart, track.lane);
      track.stale = false;
    }
  }

  redraw() {
    for (const track of this.tracks) track.stale = true;
    this.drawStale();
  }

  render() {
    const { filter, byThread } = this.store.selection;
    if (this.event !== filter.event) {
      this.event = filter.event;
      this.list();
    }
    const picked = new Set(filter.threads);
    const whole = byThread.reduce((a, b) => a + b, 0);
    for (const { lane, pool, row, label, figure } of this.tracks) {
      row.hidden = pool !== null && !pool.threads.some((thread) => picked.has(thread));
      label.ariaPressed = String(lane.threads.every((thread) => picked.has(thread)));
      figure.textContent = share(laneWeight(lane, byThread), whole);
    }
    const shown = this.tracks.filter(({ row }) => !row.hidden);
    this.enterAt(shown.find(({ label }) => label === document.activeElement) ?? shown.find(({ label }) => label.ariaPressed === 'true') ?? shown[0]);
  }
}
