// Uses argv[2] milliseconds of CPU in outer -> grind. It prints "hot" after the first 300.
'use strict';

function grind(seed) {
  let x = seed;
  for (let i = 0; i < 2e6; i++) x = (x * 31 + i) | 0;
  return x;
}

function outer(milliseconds) {
  const start = process.cpuUsage();
  for (let x = 1; process.cpuUsage(start).user < milliseconds * 1000; ) x = grind(x);
}

outer(300);
process.stdout.write('hot\n');
outer(Number(process.argv[2]) - 300);
