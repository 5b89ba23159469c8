// Light and dark themes. The colours live in style.css; canvases read them from there.

import { button } from './dom.js';

/** @type {Map<string, string>} */
const colours = new Map();

/** @param {string} name of a custom property, without its dashes */
export function colour(name) {
  const value = colours.get(name) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  colours.set(name, value);
  return value;
}

/** Applies the system's theme, and returns a button that switches to the other. */
export function themeButton() {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const root = document.documentElement;
  const toggle = button('', () => apply(root.dataset.theme !== 'dark'), { id: 'theme' });
  /** @param {boolean} dark */
  function apply(dark) {
    root.dataset.theme = dark ? 'dark' : 'light';
    toggle.textContent = dark ? 'Light theme' : 'Dark theme';
    colours.clear();
    document.dispatchEvent(new Event('themechange'));
  }
  system.addEventListener('change', () => apply(system.matches));
  apply(system.matches);
  return toggle;
}
