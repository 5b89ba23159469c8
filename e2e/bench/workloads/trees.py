"""Builds and walks binary trees for argv[1] seconds."""

import sys
import time

type Tree = tuple[Tree, Tree] | None


def grow(depth: int) -> Tree:
    return (grow(depth - 1), grow(depth - 1)) if depth else None


def size(tree: Tree) -> int:
    return 1 + sum(map(size, tree)) if tree else 0


def main(seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        size(grow(10))


main(float(sys.argv[1]))
