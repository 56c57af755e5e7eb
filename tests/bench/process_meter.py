"""Runs a command, and prints its time, peak memory and output as JSON.

This is a program of its own, with few imports, because Linux counts a parent's peak memory toward its child's.
"""

import json
import os
import resource
import subprocess
import sys
import time


def peak_bytes(usage: resource.struct_rusage) -> int:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    started = time.perf_counter()
    with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, encoding="utf-8") as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
    json.dump({"seconds": seconds, "peak_bytes": peak_bytes(usage), "output": output}, sys.stdout)
    sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main()
