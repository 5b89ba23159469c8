// What the report and the diff have in common: heading, warnings, search, tabs and start-up.

import { unpack } from './blocks.js';
import { button, empty, fill, h } from './dom.js';
import { counted } from './format.js';
import { themeButton } from './theme.js';
import { hideTooltip } from './tooltip.js';

/** @typedef {{code: string, text: string, fix: string}} Warning */
/** @typedef {{title: string, facts: string[], warnings: Warning[]}} Heading */
/** @typedef {{id: string, label: string, element: HTMLElement, render: () => void | Promise<void>}} View */

/** @param {Heading} heading */
export function banner({ title, facts, warnings }) {
  document.title = `${title} – jitscope`;
  return h('header', {},
    h('div', { class: 'masthead' },
      h('span', { class: 'brand' }, 'jitscope'),
      h('h1', { title }, title),
      h('span', { class: 'facts' }, facts.join(' · ')),
      themeButton()),
    warnings.length > 0 && h('details', { id: 'warnings', open: true },
      h('summary', {}, counted(warnings.length, 'warning')),
      h('ul', {}, ...warnings.slice(0, 1000).map(({ code, text, fix }) =>
        h('li', {}, h('code', {}, code), ' ', text, ' ', fix && h('span', { class: 'fix' }, h('b', {}, 'Fix: '), fix))))));
}

/**
 * Marks the functions whose name or place holds a text, or matches a /pattern/. Case is ignored.
 * @param {{name: string, where: string}[]} functions
 * @param {string} query
 */
export function findFunctions(functions, query) {
  if (query === '') return null;
  const lower = query.toLowerCase();
  /** @type {(text: string) => boolean} */
  let test = (text) => text.toLowerCase().includes(lower);
  if (/^\/.+\/$/.test(query)) {
    try {
      const pattern = new RegExp(query.slice(1, -1), 'i');
      test = (text) => pattern.test(text);
    } catch {
      // Not a pattern after all, so it stays a text.
    }
  }
  return Uint8Array.from(functions, ({ name, where }) => Number(test(name) || test(where)));
}

/**
 * Returns the search field, which the / key reaches from anywhere.
 * @param {(query: string) => void} change
 */
export function searchField(change) {
  const input = h('input', {
    id: 'search', type: 'search', placeholder: 'Search text or /pattern/', 'aria-label': 'Search functions', spellcheck: 'false',
  });
  input.addEventListener('input', () => change(input.value));
  document.addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target === input || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    input.focus();
  });
  return input;
}

/** Shows one view at a time. The choice is in the address, so that Back works. */
export class Tabs {
  /** @param {View[]} views */
  constructor(views) {
    this.views = views;
    this.buttons = views.map((view) => button(view.label, () => this.go(view), { role: 'tab', id: `tab-${view.id}` }));
    this.bar = h('div', { role: 'tablist' }, ...this.buttons);
    this.panels = h('main', {}, ...views.map((view) => view.element));
    for (const { element, id } of views) {
      element.id = `view-${id}`;
      element.setAttribute('role', 'tabpanel');
      element.setAttribute('aria-labelledby', `tab-${id}`);
    }
    this.bar.addEventListener('keydown', ({ key }) => {
      const step = Number(key === 'ArrowRight') - Number(key === 'ArrowLeft');
      const at = (views.indexOf(this.current) + step + views.length) % views.length;
      if (step === 0) return;
      this.buttons[at].focus();
      this.go(views[at]);
    });
    addEventListener('hashchange', () => this.render());
  }

  get current() {
    return this.views.find((view) => location.hash === `#${view.id}`) ?? this.views[0];
  }

  /** @param {View} view */
  go(view) {
    location.hash = view.id;
    this.render();
  }

  render() {
    const { current } = this;
    this.views.forEach((view, i) => {
      if (view !== current && !view.element.hidden) hideTooltip();
      view.element.hidden = view !== current;
      this.buttons[i].setAttribute('aria-selected', String(view === current));
      this.buttons[i].tabIndex = view === current ? 0 : -1;
    });
    const rendering = current.render();
    if (!rendering) return;
    current.element.ariaBusy = 'true';
    rendering.catch((error) => fill(current.element, [failure(error)])).finally(() => {
      current.element.ariaBusy = null;
    });
  }
}

/** @param {unknown} error */
function failure(error) {
  console.error(error);
  return empty(`This report cannot be shown (${error}). The file may be damaged, or the browser too old.`);
}

/**
 * Builds the page from a block of its data.
 * @template T
 * @param {string} block
 * @param {(data: T, body: HTMLElement) => void} build
 */
export async function start(block, build) {
  const body = h('div', { id: 'app' });
  document.querySelector('body > p')?.replaceWith(body);
  try {
    build(/** @type {T} */ (await unpack(block)), body);
  } catch (error) {
    fill(body, [failure(error)]);
  }
}
