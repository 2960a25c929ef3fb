"""Stores benchmark results as JSON, and formats them as Markdown tables."""

import json
import os
import platform
import re
import shlex
import sys
from pathlib import Path
from typing import Any

RESULTS_DIRECTORY = Path(__file__).parent / "results"


def describe_hardware() -> str:
    """Return the CPU's name and the number of cores that this process may use."""
    cpu_info = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    return f"{match[1] if match else platform.machine()}, {os.process_cpu_count()} cores"


def _describe_command() -> str:
    """Return this process's command line, with `$HF_SLU_DATA` or `out` for each absolute directory."""
    data_directory = os.environ.get("HF_SLU_DATA")
    arguments = [
        f"$HF_SLU_DATA{argument.removeprefix(data_directory)}"
        if data_directory and argument.startswith(data_directory)
        else shlex.quote(re.sub(r"(^|=)/(.*/)?(?=.)", r"\1out/", argument))
        for argument in sys.argv[1:]
    ]
    return " ".join(["python", f"benchmarks/{Path(sys.argv[0]).name}", *arguments])


def save_result(name: str, result: dict[str, Any], directory: Path = RESULTS_DIRECTORY) -> None:
    """Print `result` and write it to `name`.json, with the keys "command" and "hardware" added."""
    result = {"command": _describe_command(), "hardware": describe_hardware(), **result}
    directory.mkdir(parents=True, exist_ok=True)
    print(text := json.dumps(result, indent=2, ensure_ascii=False))
    (directory / f"{name}.json").write_text(text + "\n", "utf-8")


def load_result(directory: Path, name: str) -> dict[str, Any] | None:
    """Return the content of `name`.json, or None if the file does not exist."""
    path = directory / f"{name}.json"
    return json.loads(path.read_bytes()) if path.exists() else None


def append_provenance(table: str, *results: dict[str, Any]) -> str:
    """Return `table` followed by the hardware and the commands that `save_result` stored in `results`."""
    hardware = "; ".join(dict.fromkeys(result["hardware"] for result in results))
    commands = " and ".join(dict.fromkeys(f"`{result['command']}`" for result in results))
    return f"{table}\n\nMeasured on {hardware}, with {commands}."
