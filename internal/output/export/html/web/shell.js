// What the report and the diff have in common: heading, warnings, search, tabs and start-up.

import { unpack } from './blocks.js';
import { button, empty, fill, h } from './dom.js';
import { counted } from './format.js';
import { themeButton } from './theme.js';
import { hideTooltip } from './tooltip.js';

/** @typedef {{code: string, text: string, fix: string}} Warning */
/** @typedef {{title: string, facts: string[], warnings: Warning[]}} Heading */

/**
 * @typedef {object} View
 * @property {string} id
 * @property {string} label
 * @property {HTMLElement} element
 * @property {() => void | Promise<void>} render
 * @property {() => void} [reveal] brings the selected function into sight
 * @property {() => void} [focus] takes the keyboard
 */

/** @type {HTMLElement | undefined} A new heading keeps it, and so the theme. */
let theme;

/** @param {Heading} heading */
export function banner({ title, facts, warnings }) {
  document.title = `${title} – jitscope`;
  return h('header', {},
    h('div', { class: 'masthead' },
      h('span', { class: 'brand' }, 'jitscope'),
      h('h1', { title }, title),
      h('span', { class: 'facts' }, facts.join(' · ')),
      theme ??= themeButton()),
    warnings.length > 0 && h('details', { id: 'warnings', open: true },
      h('summary', {}, counted(warnings.length, 'warning')),
      h('ul', {}, ...warnings.slice(0, 1000).map(({ code, text, fix }) =>
        h('li', {}, h('code', {}, code), ' ', text, ' ', fix && h('span', { class: 'fix' }, h('b', {}, 'Fix: '), fix))))));
}

/**
 * Returns the test for a text or a /pattern/, which ignores case. A broken pattern is taken as a text.
 * @param {string} query
 * @returns {{test: (text: string) => boolean, problem?: string}}
 */
export function searchTest(query) {
  const lower = query.toLowerCase();
  /** @param {string} text */
  const holds = (text) => text.toLowerCase().includes(lower);
  if (!/^\/.+\/$/.test(query)) return { test: holds };
  try {
    const pattern = new RegExp(query.slice(1, -1), 'i');
    return { test: (text) => pattern.test(text) };
  } catch (error) {
    return { test: holds, problem: String(error).split(': ').at(-1) };
  }
}

/**
 * Marks the functions whose name or place a search finds.
 * @param {{name: string, where: string}[]} functions
 * @param {string} query
 */
export function findFunctions(functions, query) {
  if (query === '') return null;
  const { test } = searchTest(query);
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
    const typing = event.target instanceof HTMLInputElement && event.target.type === 'search';
    if (event.key !== '/' || typing || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    input.focus();
  });
  return input;
}

/** Shows one view at a time. The choice is in the address, so that Back works. */
export class Tabs {
  /**
   * @param {View[]} views
   * @param {{get: () => string, set: (id: string) => void}} [choice] for a page that keeps more in its address, and renders it
   */
  constructor(views, choice) {
    this.choice = choice;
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
    if (!choice) addEventListener('hashchange', () => this.render());
  }

  get current() {
    const id = this.choice?.get() ?? location.hash.slice(1);
    return this.views.find((view) => view.id === id) ?? this.views[0];
  }

  /** @param {View} view */
  go(view) {
    if (this.choice) return this.choice.set(view.id);
    location.hash = view.id;
    this.render();
  }

  /** @param {{reveal?: boolean, focus?: boolean}} manner */
  render({ reveal, focus } = {}) {
    const { current } = this;
    const focused = this.panels.contains(document.activeElement);
    this.views.forEach((view, i) => {
      if (view !== current && !view.element.hidden) hideTooltip();
      view.element.hidden = view !== current;
      this.buttons[i].setAttribute('aria-selected', String(view === current));
      this.buttons[i].tabIndex = view === current ? 0 : -1;
    });
    const finish = () => {
      if (reveal) current.reveal?.();
      // The focused element may have been hidden or replaced.
      if (focus || (focused && !current.element.contains(document.activeElement))) current.focus?.();
    };
    const rendering = current.render();
    if (!rendering) return finish();
    current.element.ariaBusy = 'true';
    rendering.then(finish).catch((error) => fill(current.element, [failure(error)])).finally(() => {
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
