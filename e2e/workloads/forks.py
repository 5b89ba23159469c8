"""Calls argv[1] new functions, forks, and prints the pids of both processes."""

import os
import sys

for number in range(int(sys.argv[1])):
    exec(f"def before_fork_{number}(): pass\nbefore_fork_{number}()")

child = os.fork()
if child:
    os.waitpid(child, 0)
    print(os.getpid(), child)
