// Counts primes for argv[2] milliseconds: main -> countPrimes -> isPrime.
'use strict';

function isPrime(n) {
  for (let d = 2; d * d <= n; d++) {
    if (n % d === 0) return false;
  }
  return true;
}

function countPrimes(from, to) {
  let count = 0;
  for (let n = from; n < to; n++) {
    if (isPrime(n)) count++;
  }
  return count;
}

function main(milliseconds) {
  const deadline = Date.now() + milliseconds;
  let count = 0;
  for (let from = 1e8; Date.now() < deadline; from += 500) {
    count += countPrimes(from, from + 500);
  }
  return count;
}

main(Number(process.argv[2] ?? 1000));
