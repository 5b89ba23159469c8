"""Counts primes for argv[1] milliseconds: main -> count_primes -> is_prime."""

import sys
import time


def is_prime(n: int) -> bool:
    d = 2
    while d * d <= n:
        if n % d == 0:
            return False
        d += 1
    return True


def count_primes(start: int, stop: int) -> int:
    count = 0
    for n in range(start, stop):
        count += is_prime(n)
    return count


def main(milliseconds: float) -> None:
    deadline = time.monotonic() + milliseconds / 1000
    start = 10**8
    while time.monotonic() < deadline:
        count_primes(start, start + 100)
        start += 100


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 1000)
