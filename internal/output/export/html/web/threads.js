// The menu that searches processes and threads, and picks any number of them.

import { button, fill, h } from './dom.js';
import { share } from './format.js';
import { choiceName, flatLanes, isLane, laneWeight } from './lanes.js';
import { searchTest } from './shell.js';

/** @import { Lane } from './lanes.js' */
/** @import { Store } from './store.js' */

const KINDS = { process: 'Processes', pool: 'Threads by name', thread: 'Threads' };

/** @param {Store} store */
export function threadMenu(store) {
  /** @type {Lane[]} in the order of the options */
  let listed = [];
  const summary = h('summary', { title: 'Choose processes and threads' });
  const search = h('input', { id: 'thread-search', type: 'search', placeholder: 'Search; Enter picks all found', 'aria-label': 'Search threads' });
  const list = h('select', { id: 'thread-list', multiple: true, size: '14', 'aria-label': 'Processes and threads' });
  const all = button('All threads', () => {
    store.filter({ threads: null });
    close();
  });
  const element = h('details', { id: 'thread' }, summary,
    h('div', { class: 'menu' }, h('form', { submit: pickFound }, search), list, h('small', {}, 'Shift or Ctrl picks several'), all));

  function close() {
    element.open = false;
    summary.focus();
  }

  /** @param {Lane[]} lanes */
  function pick(lanes) {
    const threads = [...new Set(lanes.flatMap((lane) => lane.threads))].sort((a, b) => a - b);
    store.filter({ threads: threads.length > 0 ? threads : null }, { gesture: 'threads' });
  }

  /** @param {SubmitEvent} event */
  function pickFound(event) {
    event.preventDefault();
    if (listed.length === 0) return;
    // A process is often named as its main thread is, and would bring all its other threads along.
    const threads = listed.filter((lane) => lane.kind !== 'process');
    pick(threads.length > 0 ? threads : listed);
    close();
  }

  function fillList() {
    const { selection: { byThread }, state: { filter } } = store;
    const { test } = searchTest(search.value);
    const whole = byThread.reduce((a, b) => a + b, 0);
    const found = flatLanes(store.profile.lanes(filter.event)).filter((lane) => test(lane.name));
    const picked = new Set(filter.threads);
    const exact = found.find((lane) => isLane(lane, filter.threads));
    listed = [];
    fill(list, Object.entries(KINDS).map(([kind, label]) => {
      const lanes = found.filter((lane) => lane.kind === kind).sort((a, b) => laneWeight(b, byThread) - laneWeight(a, byThread));
      listed = listed.concat(lanes);
      const group = h('optgroup', { label });
      fill(group, lanes.map((lane) => h('option', { selected: exact ? lane === exact : kind === 'thread' && picked.has(lane.threads[0]) },
        `${lane.name} · ${share(laneWeight(lane, byThread), whole)}`)));
      return lanes.length > 0 && group;
    }));
  }

  summary.addEventListener('click', (event) => {
    event.preventDefault();
    element.open = !element.open;
    if (!element.open) return;
    search.value = '';
    fillList();
    search.focus();
  });
  search.addEventListener('input', fillList);
  search.addEventListener('keydown', ({ key }) => key === 'ArrowDown' && list.focus());
  list.addEventListener('change', () => pick([...list.selectedOptions].map((option) => listed[option.index])));
  element.addEventListener('keydown', (event) => {
    if (event.key !== 'Escape' && !(event.key === 'Enter' && event.target === list)) return;
    event.preventDefault();
    close();
  });
  for (const type of ['pointerdown', 'focusin']) {
    document.addEventListener(type, ({ target }) => {
      if (target instanceof Node && !element.contains(target)) element.open = false;
    });
  }
  return {
    element,
    render() {
      summary.textContent = choiceName(store.selection);
    },
  };
}
