// Reads the data that the page carries.

/** @type {Map<string, Promise<unknown>>} */
const unpacked = new Map();

/** @param {string} id */
async function read(id) {
  const text = atob(document.getElementById(id)?.textContent ?? '');
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
}

/**
 * Returns the value of a block, which is unpacked only once.
 * @param {string} id
 */
export function unpack(id) {
  const value = unpacked.get(id) ?? read(id);
  unpacked.set(id, value);
  return value;
}
