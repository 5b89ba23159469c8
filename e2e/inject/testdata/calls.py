"""Makes so many short calls that some samples land in the trampolines themselves."""


def leaf(n: int) -> int:
    return n + 1


def middle(n: int) -> int:
    return leaf(n) + leaf(n) + leaf(n)


def main() -> None:
    for n in range(2_000_000):
        middle(n)


main()
