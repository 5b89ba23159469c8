// The bar of filters that every view follows.

import { button, checkbox, fill, h } from './dom.js';
import { duration } from './format.js';
import { rangeFields } from './range.js';
import { threadMenu } from './threads.js';

/** @import { Store } from './store.js' */

/** @param {Store} store */
export function filterBar(store) {
  const { data, end } = store.profile;
  const events = h('select', { id: 'event', 'aria-label': 'Event' },
    ...data.events.map(({ name, samples }, i) => (samples > 0 || i === data.event) && h('option', { value: String(i) }, name)));
  events.addEventListener('change', () => store.filter({ event: Number(events.value) }));
  const [threads, range] = [threadMenu(store), rangeFields(store)];

  const program = checkbox('program-only', 'Program code only', (programOnly) => store.filter({ programOnly }));
  program.input.disabled = !data.functions.some((fn) => fn.program);
  program.label.title = program.input.disabled
    ? 'This recording has no code in a runtime’s language'
    : 'Hide native code, stubs and the kernel, and count their samples in the function that called them';

  const magnify = button('Magnify', () => {
    const { from, to } = store.state.filter;
    store.change({ span: { from, to } });
  }, { id: 'magnify', title: 'Spread the selected time over the whole timeline' });
  const whole = button('Whole run', () => {
    const span = { from: 0, to: end };
    store.change({ span, filter: { ...store.state.filter, ...span } });
  }, { id: 'whole-run' });
  const selected = h('output', { id: 'selected' });

  return {
    element: h('div', { class: 'toolbar', id: 'filters' }, events, threads.element, program.label, ...range.elements, magnify, whole, selected),
    render() {
      const { selection, state: { filter, span } } = store;
      events.value = String(filter.event);
      program.input.checked = filter.programOnly;
      threads.render();
      range.render();
      magnify.disabled = filter.from === span.from && filter.to === span.to;
      whole.disabled = magnify.disabled && filter.from === 0 && filter.to === end;
      const { event, whole: sum, outside } = selection;
      fill(selected, [
        h('b', {}, selection.amount(sum)), event?.blocked && ' blocked', ` in ${duration(filter.to - filter.from)}`,
        sum > 0 && event.micros > 0 && !event.blocked && outside === 0 && h('span', { class: 'hint' }, ` ≈ ${duration(sum * event.micros)} of ${event.name}`),
        outside > 0 && h('span', { title: 'Samples without a function of the program, as on the runtime’s own threads' },
          ` · ${selection.share(outside)} outside the program`),
      ]);
    },
  };
}
