// The report of one recording.

import { activityView } from './activity.js';
import { codeView } from './code.js';
import { fill, h } from './dom.js';
import { filterBar } from './filters.js';
import { flameView } from './flameview.js';
import { sampleCount } from './format.js';
import { functionsView } from './functions.js';
import { Profile } from './profile.js';
import { Tabs, banner, searchField, start } from './shell.js';
import { Store } from './store.js';
import { Timeline } from './timeline.js';

/** @import { ProfileData } from './profile.js' */

start('profile', (/** @type {ProfileData} */ data, body) => {
  const store = new Store(new Profile(data));
  const timeline = new Timeline(store);
  const filters = filterBar(store, timeline);
  const tabs = new Tabs([flameView(store), functionsView(store), codeView(store), activityView(store)]);
  const matched = h('output', { id: 'matched' });
  const search = searchField((query) => store.search(query));
  search.addEventListener('keydown', ({ key }) => key === 'Enter' && store.chooseMatch());
  fill(body, [
    banner(data.heading), filters.element, timeline.element,
    h('nav', {}, tabs.bar, matched, search), tabs.panels,
  ]);
  store.onChange = () => {
    const { selection, matches } = store;
    const weight = matches ? selection.weights.holding(matches) : 0;
    fill(matched, matches ? ['Matched ', h('b', {}, selection.share(weight)), ` (${sampleCount(weight)})`] : []);
    filters.render();
    timeline.render();
    tabs.render();
  };
  store.onChange();
});
