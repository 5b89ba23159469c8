// The report's search field, and what it found.

import { fill, h } from './dom.js';
import { count } from './format.js';
import { searchField, searchTest } from './shell.js';

/** @import { Store } from './store.js' */

/** @param {Store} store */
export function searchBar(store) {
  const matched = h('output', { id: 'matched' });
  const input = searchField((query) => store.change({ query }, { gesture: 'search' }));
  input.addEventListener('keydown', ({ key, shiftKey }) => key === 'Enter' && store.chooseMatch(shiftKey ? -1 : 1));

  function outcome() {
    const { selection, matches, found, state } = store;
    if (!matches) return [];
    const { problem } = searchTest(state.query);
    if (problem && found.length === 0) return [h('span', { class: 'problem' }, `Not a valid pattern: ${problem}`)];
    const weight = selection.weights.holding(matches);
    const at = found.indexOf(store.chosen);
    const place = at >= 0 ? `${count(at + 1)} of ${count(found.length)}` : `Enter goes through ${count(found.length)}`;
    return [
      'Matched ', h('b', {}, selection.share(weight)), ` (${selection.amount(weight)})`,
      found.length > 0 && h('span', { class: 'hint' }, ` · ${place}`),
    ];
  }
  return {
    elements: [matched, input],
    render() {
      if (input.value !== store.state.query) input.value = store.state.query;
      fill(matched, outcome());
    },
  };
}
