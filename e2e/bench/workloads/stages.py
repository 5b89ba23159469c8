"""Usage: stages.py ROUNDS. A round costs the same in each stage. check makes ROUNDS, and the others 80."""

import sys


def parse(rounds: int, sink: int) -> int:
    for i in range(rounds * 400):
        sink = (sink * 31 + i) % 1000003
    return sink


def check(rounds: int, sink: int) -> int:
    for i in range(rounds * 400):
        sink = (sink * 37 + i) % 1000003
    return sink


def emit(rounds: int, sink: int) -> int:
    for i in range(rounds * 400):
        sink = (sink * 41 + i) % 1000003
    return sink


for start in range(200):
    emit(30, check(int(sys.argv[1]), parse(50, start)))
