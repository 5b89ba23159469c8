// Generates argv[2] different polynomials, and runs each until it is optimised.
'use strict';

const kept = [];
for (let i = 0; i < Number(process.argv[2]); i++) {
  const polynomial = new Function(`return function polynomial${i}(count) {
    let sum = 0;
    for (let x = 0; x < count; x++) sum = sum + Math.imul(Math.imul(x, ${i + 2}) + ${i % 97}, x) | 0;
    return sum;
  }`)();
  kept.push(polynomial, polynomial(3000));
}
