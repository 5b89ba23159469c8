// The report of one recording.

import { activityView } from './activity.js';
import { Address } from './address.js';
import { codeView } from './code.js';
import { listenForKeys } from './commands.js';
import { fill, h } from './dom.js';
import { filterBar } from './filters.js';
import { flameView } from './flameview.js';
import { functionsView } from './functions.js';
import { Profile } from './profile.js';
import { searchBar } from './search.js';
import { Tabs, banner, start } from './shell.js';
import { Store } from './store.js';
import { Timeline } from './timeline.js';

/** @import { ProfileData } from './profile.js' */
/** @import { Manner } from './store.js' */

start('profile', (/** @type {ProfileData} */ data, body) => {
  const profile = new Profile(data);
  const address = new Address(profile);
  const store = new Store(profile, address.read());
  const [timeline, filters, search] = [new Timeline(store), filterBar(store), searchBar(store)];
  const tabs = new Tabs([flameView(store), functionsView(store), codeView(store), activityView(store)], {
    get: () => store.state.view,
    set: (view) => store.change({ view }),
  });
  const top = h('div');
  let headed = -1;
  fill(body, [top, filters.element, timeline.element, h('nav', {}, tabs.bar, ...search.elements), tabs.panels]);

  /** @param {Manner} manner */
  function render(manner) {
    const { event } = store.state.filter;
    if (event !== headed) fill(top, [banner(data.headings[event])]);
    headed = event;
    search.render();
    filters.render();
    timeline.render();
    tabs.render(manner);
  }
  store.onChange = (manner) => {
    address.write(store.state, manner);
    render(manner);
  };
  addEventListener('popstate', () => store.change(address.read()));
  listenForKeys(store);
  render({});
});
