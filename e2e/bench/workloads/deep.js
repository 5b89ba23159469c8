// Evaluates random expression chains, 20 to 110 calls deep, for argv[2] seconds.
'use strict';

function work(seed) {
  for (let i = 0; i < 30000; i++) seed = (seed << 5) - seed + i | 0;
  return seed;
}

const steps = Array.from({ length: 48 }, (_, i) =>
  new Function('work', `return function step${i}(steps, route, at) {
    return at === route.length ? work(at) : steps[route[at]](steps, route, at + 1) ^ ${i};
  }`)(work));

let state = 7;
function random(below) {
  state = state * 48271 % 2147483647;
  return state % below;
}

const routes = Array.from({ length: 4000 }, () => Array.from({ length: 20 + random(90) }, () => random(steps.length)));
for (const deadline = Date.now() + 1000 * Number(process.argv[2]); Date.now() < deadline;) {
  for (let i = 0; i < 100; i++) steps[0](steps, routes[random(routes.length)], 0);
}
