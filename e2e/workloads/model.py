"""Compiles a function with numba, and calls it for some CPU time."""
import time

import numba


@numba.njit(debug=True, boundscheck=False)
def hot(n):
    s = 1
    for i in range(n):
        s = (s * 31 + i) % 1000003
    return s


def simulate():
    end = time.process_time() + 0.4
    while time.process_time() < end:
        hot(2_000_000)


hot(1)
simulate()
