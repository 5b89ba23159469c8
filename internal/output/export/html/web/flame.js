// A flame graph on a canvas, with its root at the top. Only the rows in sight are drawn.

import { button, h, keepDrawn, prepare } from './dom.js';
import { counted, shorterName } from './format.js';
import { colour } from './theme.js';
import { explain, hideTooltip } from './tooltip.js';

/** @import { Box } from './boxes.js' */
/** @import { Child } from './dom.js' */
/** @import { Fn } from './profile.js' */

/**
 * @typedef {object} Painter what the graph's owner knows about boxes
 * @property {(box: Box) => string} name
 * @property {(box: Box) => string} share
 * @property {(box: Box) => [string, number][]} shades colour names and their weights; the heaviest fills the box
 * @property {(box: Box) => Child[]} describe
 * @property {(box: Box) => void} select
 * @property {(box: Box) => void} open
 * @property {() => void} [enter] the keyboard has come to the graph
 */

const ROW = 20;
const STRIP = 3;
/** How many calls a layout may visit below the rows in sight, to learn the graph's height. */
const LOOKAHEAD = 30_000;
/** A callee with this part of its caller's weight only continues the graph's trunk. */
const TRUNK = 0.8;

/**
 * Returns the program's boxes on the heaviest way down that has any. A runtime's own threads may be heavier.
 * @param {Box} top
 * @param {Fn[]} functions
 */
function programTrunk(top, functions) {
  const starts = [top];
  while (starts.length > 0) {
    const trunk = [];
    for (let box = /** @type {Box} */ (starts.shift()); box; box = box.children[0]) {
      if (functions[box.fn]?.program) trunk.push(box);
      for (const other of box.children.slice(1)) if (other.weight >= top.weight / 10) starts.push(other);
    }
    if (trunk.length > 0) return trunk;
    starts.sort((a, b) => b.weight - a.weight);
  }
  return [];
}

export class Flame {
  /**
   * @param {Box} root
   * @param {Painter} painter
   */
  constructor(root, painter) {
    this.painter = painter;
    this.root = root;
    this.zoomed = root;
    this.cursor = root;
    /** @type {Uint8Array | null} the functions that a search found */
    this.matches = null;
    /** @type {Box[][]} */
    this.rows = [];
    this.width = 0;
    this.skipped = false;
    this.canvas = h('canvas', {
      tabindex: '0', role: 'application',
      'aria-label': 'Flame graph. Arrow keys move, Enter zooms, Escape zooms out, O opens the function.',
    });
    this.above = button('', () => this.scrollTo(0), { class: 'above', hidden: true, title: 'Scroll to the root' });
    this.spacer = h('div', {}, h('div', { class: 'window' }, this.canvas, this.above));
    this.element = h('div', { class: 'flame' }, this.spacer);
    keepDrawn(this.element, () => this.draw());
    this.element.addEventListener('scroll', () => {
      hideTooltip();
      this.draw();
    });
    explain(this.canvas, (x, y) => {
      const box = this.boxAt(x, y);
      this.canvas.classList.toggle('pointing', Boolean(box));
      return box ? painter.describe(box) : null;
    });
    this.canvas.addEventListener('click', (event) => {
      const box = event.detail > 1 ? null : this.boxAt(event.offsetX, event.offsetY);
      if (box) this.zoom(box);
    });
    this.canvas.addEventListener('dblclick', () => painter.open(this.cursor));
    this.canvas.addEventListener('keydown', (event) => this.press(event));
    this.canvas.addEventListener('keyup', ({ key }) => key === 'Tab' && painter.enter?.());
  }

  /**
   * Shows another tree, at the same place as far as that exists in it.
   * @param {Box} root
   * @param {boolean} alike whether the scroll position still makes sense
   */
  show(root, alike = root.inverted === this.root.inverted) {
    if (!alike) {
      this.element.scrollTop = 0;
      this.skipped = root.inverted;
    }
    this.zoomed = root.follow(this.zoomed);
    this.cursor = root.follow(this.cursor);
    this.root = root;
    this.rows = [];
  }

  /** @param {Box} box */
  zoom(box) {
    this.zoomed = box;
    this.rows = [];
    this.moveTo(box);
  }

  /** Zooms out altogether, and stays at the selected box. */
  reset() {
    this.zoomed = this.root;
    this.rows = [];
    this.moveTo(this.cursor);
  }

  /** @param {Box} box */
  moveTo(box) {
    this.point(box);
    this.painter.select(box);
  }

  /**
   * Puts the cursor on a box, and scrolls as little as shows it.
   * @param {Box} box
   * @param {number} margin the rows to show above and below it too
   */
  point(box, margin = 0) {
    this.cursor = box;
    const { scrollTop, clientHeight } = this.element;
    const top = box.depth * ROW;
    const room = Math.min(margin * ROW, Math.max(clientHeight - ROW, 0) / 2);
    this.scrollTo(Math.max(Math.min(scrollTop, top - room), top + ROW + room - clientHeight, 0));
  }

  /** @param {number} top */
  scrollTo(top) {
    this.layOut(top);
    this.element.scrollTop = top;
    this.draw();
  }

  /**
   * Once for each tree, scrolls past start-up frames and loaders if they would push the program out of sight.
   * @param {Fn[]} functions
   */
  skipStartUp(functions) {
    if (this.skipped || this.element.clientHeight === 0) return;
    this.skipped = true;
    const heaviest = programTrunk(this.zoomed, functions);
    // The program starts at its first function with a file. It gets interesting where its time first divides.
    const first = heaviest.find(({ fn }) => /^(\/|file:)/.test(functions[fn].where)) ?? heaviest[0];
    const box = heaviest.findLast(({ weight }) => weight >= TRUNK * first.weight);
    if (!box || box.depth * ROW <= this.element.clientHeight / 2) return;
    const skipped = Math.max(box.depth - 3, 0);
    this.layOut(skipped * ROW);
    // Whatever is hot up there matters as much as the program.
    const hot = this.zoomed.weight / 10;
    if (!this.rows.slice(0, skipped).flat().some((above) => above.weight >= hot && above.self >= hot)) this.scrollTo(skipped * ROW);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { cursor } = this;
    const row = this.rows[cursor.depth] ?? [];
    /** @param {Box | null | undefined} box */
    const move = (box) => box && this.moveTo(box);
    /** @type {Record<string, () => unknown>} */
    const actions = {
      ArrowUp: () => move(cursor.parent),
      ArrowDown: () => move(cursor.depth < this.zoomed.depth ? this.zoomed.path[cursor.depth + 1] : cursor.children[0]),
      ArrowLeft: () => move(row.findLast((box) => box.start < cursor.start)),
      ArrowRight: () => move(row.find((box) => box.start > cursor.start)),
      Enter: () => this.zoom(cursor),
      Backspace: () => this.zoom(this.zoomed.parent ?? this.root),
      Escape: () => this.reset(),
      o: () => this.painter.open(cursor),
    };
    const action = actions[event.key === 'O' ? 'o' : event.key];
    if (!action) return;
    event.preventDefault();
    hideTooltip();
    action();
  }

  /**
   * Finds the boxes that are wide enough to see, down to the end of the view at a scroll position.
   * @param {number} top
   */
  layOut(top) {
    const { clientWidth, clientHeight } = this.element;
    if (this.rows.length === 0 || clientWidth !== this.width) this.rows = this.zoomed.path.map((box) => [box]);
    this.width = clientWidth;
    const least = this.zoomed.weight / clientWidth;
    const needed = (top + clientHeight) / ROW + 1;
    let last = this.rows[this.rows.length - 1];
    for (let visited = 0; last.length > 0 && (this.rows.length < needed || visited < LOOKAHEAD);) {
      /** @type {Box[]} */
      const row = [];
      for (const box of last) {
        visited += box.calls.length + 10;
        for (const child of box.children) {
          if (child.weight < least) break;
          row.push(child);
        }
      }
      this.rows.push(last = row);
    }
    // Keeping the height below the scroll position stops a zoom from moving boxes under the pointer.
    const height = this.rows.length * ROW + (last.length > 0 ? clientHeight : 0);
    const held = top < (this.zoomed.depth + 1) * ROW ? top : 0;
    this.spacer.style.height = `${Math.max(height, held + clientHeight)}px`;
    this.canvas.style.height = `${clientHeight}px`;
  }

  /**
   * @param {Box} box
   * @returns {[number, number]} its left edge and width
   */
  span(box) {
    if (box.depth <= this.zoomed.depth) return [0, this.width];
    const scale = this.width / this.zoomed.weight;
    return [(box.start - this.zoomed.start) * scale, box.weight * scale];
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  boxAt(x, y) {
    return this.rows[Math.floor((y + this.element.scrollTop) / ROW)]?.find((box) => {
      const [left, width] = this.span(box);
      return x >= left && x < left + width;
    });
  }

  draw() {
    if (this.element.clientWidth === 0) return;
    this.layOut(this.element.scrollTop);
    const top = this.element.scrollTop;
    this.above.hidden = top < ROW;
    this.above.textContent = `↑ ${counted(Math.floor(top / ROW), 'row')}`;
    const { context, height } = prepare(this.canvas);
    context.font = `12px ${colour('sans')}`;
    context.textBaseline = 'middle';
    for (let depth = Math.floor(top / ROW); depth * ROW < top + height; depth++) {
      const y = Math.round(depth * ROW - top);
      if (depth > this.zoomed.depth) this.drawSlivers(context, this.rows[depth - 1] ?? [], y);
      for (const box of this.rows[depth] ?? []) this.drawBox(context, box, y);
    }
    if (this.cursor.parent) {
      const [left, width] = this.span(this.cursor);
      context.strokeStyle = colour('text');
      context.lineWidth = 2;
      context.strokeRect(left + 1, this.cursor.depth * ROW - top + 0.5, Math.max(width - 3, 1), ROW - 2);
    }
  }

  /**
   * Marks where children are too narrow to draw, so that they do not pass for their parent's own time.
   * @param {CanvasRenderingContext2D} context
   * @param {Box[]} parents
   * @param {number} y
   */
  drawSlivers(context, parents, y) {
    context.fillStyle = colour('sliver');
    for (const { children } of parents) {
      const first = children.find((child) => this.span(child)[1] < 1);
      if (!first) continue;
      const [left] = this.span(first);
      const [lastLeft, lastWidth] = this.span(children[children.length - 1]);
      context.fillRect(left, y, lastLeft + lastWidth - left, ROW - 1);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box} box
   * @param {number} y
   */
  drawBox(context, box, y) {
    const [left, full] = this.span(box);
    const width = full > 3 ? full - 1 : full;
    const faded = this.matches ? !this.matches[box.fn] : box.depth < this.zoomed.depth;
    const shades = box.parent ? this.painter.shades(box) : [];
    const [main] = shades.reduce((a, b) => (b[1] > a[1] ? b : a), ['root', 0]);
    context.globalAlpha = faded ? 0.25 : 1;
    context.fillStyle = colour(main);
    context.fillRect(left, y, width, ROW - 1);
    if (shades.length > 1 && width > 8) {
      let x = left;
      for (const [shade, weight] of shades) {
        context.fillStyle = colour(shade);
        context.fillRect(x, y + ROW - 1 - STRIP, width * weight / box.weight, STRIP);
        x += width * weight / box.weight;
      }
    }
    context.globalAlpha = 1;
    if (width < 26) return;
    context.fillStyle = colour(faded ? 'muted' : `on-${main}`) || colour('ink');
    const room = width - 9;
    let name = this.painter.name(box);
    // Namespaces go first, since they are what neighbours have in common.
    for (let rest; context.measureText(name).width > room && (rest = shorterName(name));) name = rest;
    let text = name.slice(0, Math.ceil(room / 3));
    let used = context.measureText(text).width;
    for (let keep = text.length; used > room && keep > 1; used = context.measureText(text).width) {
      keep = Math.min(keep - 1, Math.floor(keep * room / used));
      text = `${name.slice(0, keep)}…`;
    }
    context.fillText(text, left + 5, y + ROW / 2);
    if (room - used > 80) {
      context.textAlign = 'right';
      context.fillText(this.painter.share(box), left + width - 5, y + ROW / 2);
      context.textAlign = 'left';
    }
  }
}
