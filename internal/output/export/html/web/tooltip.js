// The one tooltip, which follows the pointer.

import { fill, h } from './dom.js';

/** @import { Child } from './dom.js' */

const GAP = 14;
const tooltip = h('div', { id: 'tooltip', role: 'tooltip', hidden: true });

export function hideTooltip() {
  tooltip.hidden = true;
}

/**
 * Gives an element a tooltip that depends on where the pointer is.
 * @param {HTMLElement} element
 * @param {(x: number, y: number) => Child[] | null} describe
 */
export function explain(element, describe) {
  element.addEventListener('pointerleave', hideTooltip);
  element.addEventListener('pointermove', (event) => {
    const { left, top } = element.getBoundingClientRect();
    const content = event.buttons ? null : describe(event.clientX - left, event.clientY - top);
    tooltip.hidden = !content;
    if (!content) return;
    fill(tooltip, content);
    if (!tooltip.isConnected) document.body.append(tooltip);
    const { clientWidth, clientHeight } = document.documentElement;
    const x = Math.min(event.clientX + GAP, clientWidth - tooltip.offsetWidth - 4);
    const fitsBelow = event.clientY + GAP + tooltip.offsetHeight < clientHeight;
    const y = fitsBelow ? event.clientY + GAP : event.clientY - GAP - tooltip.offsetHeight;
    tooltip.style.transform = `translate(${Math.max(x, 0)}px, ${Math.max(y, 0)}px)`;
  });
}

/**
 * Lays out a tooltip's figures: a label and its values on each row.
 * @param {Child[][]} rows
 */
export function figures(rows) {
  return h('table', { class: 'figures' }, ...rows.map(([label, ...values]) =>
    h('tr', {}, h('th', {}, label), ...values.map((value) => h('td', {}, value)))));
}
