"""Forks two workers that leave without flushing. Each uses argv[1] milliseconds of CPU: worker -> churn."""

import os
import sys
import time


def churn() -> int:
    total = 0
    for n in range(20_000):
        total += n * n
    return total


def worker(seconds: float) -> None:
    deadline = time.process_time() + seconds
    while time.process_time() < deadline:
        churn()


def main(seconds: float) -> None:
    for _ in range(2):
        if os.fork() == 0:
            worker(seconds)
            os._exit(0)
    os.wait()
    os.wait()


if __name__ == "__main__":
    main(float(sys.argv[1]) / 1000)
