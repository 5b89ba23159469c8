"""Uses argv[1] seconds of CPU: a thread that compresses between sleeps, and then a coroutine that counts."""

import asyncio
import sys
import threading
import time
import zlib

DATA = bytes(range(256)) * 64


def is_over(share: float = 1) -> bool:
    return time.process_time() > share * float(sys.argv[1])


class Zähler:
    def squares(self):
        for n in range(50):
            yield sum([n * m for m in range(200)])


async def count() -> None:
    while not is_over():
        max(Zähler().squares())
        await asyncio.sleep(0)


def squeeze() -> None:
    for _ in range(4):
        zlib.compress(DATA)


def rest() -> None:
    time.sleep(0.0005)


def store() -> None:
    while not is_over(0.5):
        squeeze()
        rest()


print("hot", flush=True)
thread = threading.Thread(target=store)
thread.start()
thread.join()
asyncio.run(count())
