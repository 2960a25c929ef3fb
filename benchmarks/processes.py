"""Runs and measures the processes of the benchmarks."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

HOST = "127.0.0.1"


def measure_process(*arguments: str) -> tuple[float, float]:
    """Return the CPU seconds and peak megabytes of one Python process. Exit with its messages if it fails."""
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{arguments} exited with status {process.returncode}:\n{errors.read()[-2000:]}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def write_input(data: str, row_count: int, path: Path) -> None:
    """Write `row_count` records of `data` in the format that `input_files.py` has for the name of `path`."""
    # In a subprocess, because the peak memory of this process counts in that of every later child.
    measure_process(str(Path(__file__).with_name("input_files.py")), data, str(row_count), str(path))


@contextmanager
def start_server(arguments: list[str]) -> Iterator[tuple[psutil.Process, int]]:
    """Run a Python process with `--port`, and yield it and the port once it listens."""
    with socket.create_server((HOST, 0)) as listener:
        port = listener.getsockname()[1]
    with subprocess.Popen([sys.executable, *arguments, f"--port={port}"]) as server:
        try:
            process = psutil.Process(server.pid)
            while not any(item.status == psutil.CONN_LISTEN for item in process.net_connections()):
                if server.poll() is not None:
                    sys.exit(f"the server exited with status {server.returncode}")
                time.sleep(0.2)
            yield process, port
        finally:
            server.terminate()
