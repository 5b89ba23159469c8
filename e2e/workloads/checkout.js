// Uses argv[2] milliseconds of CPU in each of three parts, and prints "hot" before them. Tests know its lines.
'use strict';

function digit(x) {
  for (let i = 0; i < 300; i++) x = (x * 31 + i) % 1000003;
  return x;
}

function total(x) {
  return digit(x) + 1;
}

function price() {
  let x = 1;
  for (let i = 0; i < 200; i++) x = total(x);
  return x;
}

function repeat(work) {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < Number(process.argv[2]) * 1000) work();
}

// The module has one function, which counts down.
const sized = (bytes) => [bytes.length, ...bytes];
const text = (name) => sized([...Buffer.from(name)]);
const body = [0, 3, 0x40, 0x20, 0, 0x41, 1, 0x6b, 0x22, 0, 0x0d, 0, 0x0b, 0x0b];
const binary = new Uint8Array([
  0, ...Buffer.from('asm'), 1, 0, 0, 0,
  1, ...sized([1, 0x60, 1, 0x7f, 0]),
  3, ...sized([1, 0]),
  7, ...sized([1, ...text('run'), 0, 0]),
  10, ...sized([1, ...sized(body)]),
  0, ...sized([...text('name'), 1, ...sized([1, 0, ...text('countDown')])]),
]);
const { run } = new WebAssembly.Instance(new WebAssembly.Module(binary)).exports;
const words = 'word '.repeat(2000);

console.log('hot');
repeat(price);
repeat(function match() { return /(\w+) \d/.test(words); });
repeat(function count() { /** @type {Function} */ (run)(1e6); });
