// What can be done with the selected function from any view, by a key or a button.

import { button, h } from './dom.js';

/** @import { Store } from './store.js' */

const NOTICE_MILLIS = 2500;
const notice = h('div', { id: 'notice', role: 'status' });
let noticeTimer = 0;

/**
 * Copies a function's name and place. The clipboard's newer interface is missing on pages served without TLS.
 * @param {Store} store
 * @param {number} fn
 */
function copy(store, fn) {
  const { name, where } = store.profile.data.functions[fn];
  const text = `${name} ${where}`.trim();
  /** @param {ClipboardEvent} event */
  const supply = (event) => {
    event.clipboardData?.setData('text/plain', text);
    event.preventDefault();
  };
  document.addEventListener('copy', supply);
  const copied = document.execCommand('copy');
  document.removeEventListener('copy', supply);
  notice.textContent = copied ? `Copied ${text}` : 'The browser does not let this page copy.';
  clearTimeout(noticeTimer);
  noticeTimer = window.setTimeout(() => notice.replaceChildren(), NOTICE_MILLIS);
}

/** @type {{key: string, label: string, id: string, run: (store: Store, fn: number) => void}[]} */
const COMMANDS = [
  { key: 'g', label: 'Graph', id: 'flame', run: (store, fn) => store.open(fn, 'flame') },
  { key: 'c', label: 'Callers', id: 'functions', run: (store, fn) => store.open(fn, 'functions') },
  { key: 'o', label: 'Source and code', id: 'code', run: (store, fn) => store.open(fn) },
  { key: 'y', label: 'Copy', id: 'copy', run: copy },
];

/**
 * Returns a button for each command, but for the one that leads to the view that they are in.
 * @param {Store} store
 * @param {string} view
 */
export function commandButtons(store, view) {
  return h('span', { class: 'commands' }, ...COMMANDS.filter(({ id }) => id !== view).map(({ key, label, id, run }) =>
    button(label, () => run(store, store.fn), { class: 'link', value: id, title: `Key: ${key.toUpperCase()}`, 'aria-keyshortcuts': key })));
}

/** @param {Store} store */
export function listenForKeys(store) {
  document.body.append(notice);
  document.addEventListener('keydown', (event) => {
    const typing = event.target instanceof Element && event.target.matches('select, input:not([type="checkbox"])');
    if (typing || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || store.fn < 0) return;
    COMMANDS.find(({ key }) => key === event.key.toLowerCase())?.run(store, store.fn);
  });
}
