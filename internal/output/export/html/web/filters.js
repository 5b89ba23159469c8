// The bar of filters that every view follows.

import { button, checkbox, fill, h } from './dom.js';
import { duration, sampleCount } from './format.js';
import { laneName, lanesOf } from './timeline.js';

/** @import { Store } from './store.js' */
/** @import { Timeline } from './timeline.js' */

/**
 * @param {Store} store
 * @param {Timeline} timeline
 */
export function filterBar(store, timeline) {
  const { data, end } = store.profile;
  const events = h('select', { id: 'event', 'aria-label': 'Event' },
    ...data.events.map(({ name, samples }, i) => (samples > 0 || i === data.event) && h('option', { value: String(i) }, name)));
  events.addEventListener('change', () => store.filter({ event: Number(events.value), process: -1, thread: -1 }));

  const threads = h('select', { id: 'thread', 'aria-label': 'Process or thread' });
  threads.addEventListener('change', () => {
    const [process, thread] = threads.value.split(' ').map(Number);
    store.filter({ process, thread });
  });
  let listedFor = -1;
  /** @type {(lane: {process: number, thread: number}) => HTMLOptionElement} */
  const option = (lane) =>
    h('option', { value: `${lane.process} ${lane.thread}` }, (lane.thread < 0 ? '' : '\u2003') + laneName(store, lane));

  const program = checkbox('program-only', 'Program code only', (programOnly) => store.filter({ programOnly }));
  program.input.disabled = !data.functions.some((fn) => fn.program);
  program.label.title = program.input.disabled
    ? 'This recording has no code in a runtime’s language'
    : 'Hide native code, stubs and the kernel, and count their samples in the function that called them';

  const [from, to] = ['from', 'to'].map((id) => h('input', {
    id, type: 'text', inputmode: 'decimal', 'aria-label': `Time range: ${id}, in milliseconds`, change: () => {
      const [start, stop] = [from.value || '0', to.value || 'Infinity'].map((text) => Math.round(1000 * Number(text)));
      const range = { from: Math.max(start, 0), to: Math.min(stop, end) };
      store.filter(range.from < range.to ? range : {});
    },
  }));
  const magnify = button('Magnify', () => {
    timeline.magnify(store.selection.filter.from, store.selection.filter.to);
    store.onChange();
  }, { id: 'magnify', title: 'Spread the selected time over the whole timeline' });
  const whole = button('Whole run', () => {
    timeline.magnify(0, end);
    store.filter({ from: 0, to: end });
  }, { id: 'whole-run' });
  const selected = h('output', { id: 'selected' });

  return {
    element: h('div', { class: 'toolbar', id: 'filters' }, events, threads, program.label,
      h('span', { class: 'range' }, from, '–', to, 'ms'), magnify, whole, selected),
    render() {
      const { selection } = store;
      const { filter } = selection;
      if (listedFor !== filter.event) {
        listedFor = filter.event;
        fill(threads, [{ process: -1, thread: -1 }, ...lanesOf(store).flatMap((group) => [group.whole, ...group.threads])].map(option));
      }
      events.value = String(filter.event);
      threads.value = `${filter.process} ${filter.thread}`;
      from.value = String(filter.from / 1000);
      to.value = String(filter.to / 1000);
      magnify.disabled = filter.from === timeline.from && filter.to === timeline.to;
      whole.disabled = magnify.disabled && filter.from === 0 && filter.to === end;
      const { sum } = selection.weights;
      const event = data.events[filter.event];
      fill(selected, [
        h('b', {}, sampleCount(sum)), ` in ${duration(filter.to - filter.from)}`,
        sum > 0 && event.micros > 0 && h('span', { class: 'hint' }, ` ≈ ${duration(sum * event.micros)} of ${event.name}`),
      ]);
    },
  };
}
