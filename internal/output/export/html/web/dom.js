// Builds elements. Strings only ever become text nodes or attribute values.

/** @typedef {Node | string | null | false | undefined} Child */

/**
 * Makes an element. A function among the attributes listens for the event of that name.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, string | boolean | ((event: never) => void)>} [attributes]
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, /** @type {EventListener} */ (value));
    else if (value !== false) element.setAttribute(name, value === true ? '' : value);
  }
  fill(element, children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
}

/**
 * @param {Child} label
 * @param {(event: MouseEvent) => void} click
 * @param {Record<string, string | boolean>} [attributes]
 */
export function button(label, click, attributes = {}) {
  return h('button', { type: 'button', click, ...attributes }, label);
}

/**
 * @param {string} id
 * @param {string} label
 * @param {(checked: boolean) => void} change
 */
export function checkbox(id, label, change) {
  const input = h('input', { id, type: 'checkbox' });
  input.addEventListener('change', () => change(input.checked));
  return { input, label: h('label', { class: 'check' }, input, label) };
}

/**
 * Makes a row of buttons, of which one is pressed: at first, the first.
 * @template {string} T
 * @param {string} label
 * @param {Record<T, string>} choices each one's caption
 * @param {(choice: T) => void} change
 */
export function switcher(label, choices, change) {
  const group = h('div', { class: 'switcher', role: 'group', 'aria-label': label });
  /** @type {T[]} */ (Object.keys(choices)).forEach((choice, at) => {
    group.append(button(choices[choice], () => {
      showChoice(group, choice);
      change(choice);
    }, { 'aria-pressed': String(at === 0), value: choice }));
  });
  return group;
}

/**
 * Presses one button of a switcher, without acting on it.
 * @param {HTMLElement} group
 * @param {string} choice
 */
export function showChoice(group, choice) {
  for (const one of group.querySelectorAll('button')) one.ariaPressed = String(one.value === choice);
}

/** @param {string} text */
export function empty(text) {
  return h('p', { class: 'empty' }, text);
}

/**
 * Sizes a canvas's pixels to its box, clears it, and returns a context that counts in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function prepare(canvas) {
  const width = canvas.clientWidth;
  const height = canvas.clientHeight;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(devicePixelRatio, devicePixelRatio);
  return { context, width, height };
}

/**
 * Calls draw whenever an element has a new size, or the theme changes, while it is shown.
 * @param {HTMLElement} element
 * @param {() => void} draw
 */
export function keepDrawn(element, draw) {
  const drawIfShown = () => element.clientWidth > 0 && draw();
  new ResizeObserver(drawIfShown).observe(element);
  document.addEventListener('themechange', drawIfShown);
}
