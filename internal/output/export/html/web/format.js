// Spells numbers as the terminal's summary does.

const grouped = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

/** @param {number} n */
export function count(n) {
  return grouped.format(n > 0 ? Math.max(n, 1) : n);
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function counted(n, noun) {
  return `${count(n)} ${noun}${count(n) === '1' ? '' : 's'}`;
}

/** @param {number} n */
export function sampleCount(n) {
  return counted(n, 'sample');
}

/**
 * Formats a share. Something is never shown as nothing.
 * @param {number} part
 * @param {number} whole
 */
export function share(part, whole) {
  const percent = whole > 0 ? 100 * part / whole : 0;
  return percent > 0 && percent < 0.05 ? '<0.1%' : `${percent.toFixed(1)}%`;
}

/** @param {number} micros */
export function duration(micros) {
  const [size, unit] = micros >= 999_500 ? [1e6, 's'] : micros >= 999.5 ? [1e3, 'ms'] : [1, 'µs'];
  const value = micros / size;
  return `${value >= 1000 ? count(value) : Number(value.toPrecision(3))} ${unit}`;
}

/** @param {number} micros */
export function seconds(micros) {
  if (micros > 0 && micros < 500) return '<0.001 s';
  return `${micros >= 1e8 ? count(micros / 1e6) : (micros / 1e6).toFixed(micros >= 1e6 ? 2 : 3)} s`;
}

/** @param {number} n */
export function bytes(n) {
  if (n < 1000) return `${Math.round(n)} B`;
  return n < 999_950 ? `${(n / 1e3).toFixed(1)} kB` : `${(n / 1e6).toFixed(1)} MB`;
}

/**
 * Returns a name without its next least telling part, or null: first its path's folders, then a namespace or package.
 * @param {string} name
 */
export function shorterName(name) {
  const shorter = name.replace(/( \(?)(?:[\w.@+-]*\/)+(?=[^/ ]+:\d)/, '$1');
  return shorter !== name ? shorter : /^(?:(?:\w+|\(anonymous namespace\))::|[\w$]+\.(?=[\w$<]))(.+)/.exec(name)?.[1] ?? null;
}

/**
 * Keeps the last two parts of a path, which tell the most.
 * @param {string} path
 */
export function shortPath(path) {
  const parts = path.split('/');
  return parts.length > 4 ? `…/${parts.slice(-2).join('/')}` : path;
}
