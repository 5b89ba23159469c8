"""A service that is busy for argv[1] percent of the time, and never stops compiling."""

import itertools
import json
import sys
import time

LOAD = float(sys.argv[1]) / 100
handlers = {}


def new_handler(number: int):
    scope = {"json": json}
    exec(f"def handler{number}(order): return json.dumps([order, sum(x * {number} for x in range(2000))])", scope)
    return scope[f"handler{number}"]


def serve(number: int) -> None:
    start = time.process_time()
    handlers[number % 20] = new_handler(number)
    for handler in itertools.cycle(handlers.values()):
        handler({"id": number, "items": ["a", "b"]})
        if (used := time.process_time() - start) > 0.02:
            break
    time.sleep(used / LOAD - used)


for request in itertools.count():
    serve(request)
