// Usage: stages.js ROUNDS. A round costs the same in each stage. check makes ROUNDS, and the others 80.
let sink = 0;

/** @param {number} rounds */
function parse(rounds) {
  for (let i = 0; i < rounds * 5000; i++) sink = (sink * 31 + i) % 1000003;
}

/** @param {number} rounds */
function check(rounds) {
  for (let i = 0; i < rounds * 5000; i++) sink = (sink * 37 + i) % 1000003;
}

/** @param {number} rounds */
function emit(rounds) {
  for (let i = 0; i < rounds * 5000; i++) sink = (sink * 41 + i) % 1000003;
}

for (let i = 0; i < 200; i++) {
  parse(50);
  check(Number(process.argv[2]));
  emit(30);
}
