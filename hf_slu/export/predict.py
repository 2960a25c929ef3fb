# Part of hf-slu, as is runtime.zip. SPDX-License-Identifier: Apache-2.0
"""Prints a prediction for each TEXT, or for each line of standard input.

In Python: load().predict(["play jazz"])
"""

import argparse
import importlib
import signal
import sys
import types
import zipfile
import zlib
from pathlib import Path
from typing import Any

# Not `resolve`: in the Hub's cache, each file is a symbolic link into another directory.
DIRECTORY = Path(__file__).absolute().parent


def import_runtime(module_name: str) -> Any:
    archive = DIRECTORY / "runtime.zip"
    if not zipfile.is_zipfile(archive):
        raise ImportError(f"{archive} is missing or damaged")
    # Each export has its own package, since exports in one process can have different runtimes.
    package = types.ModuleType(f"hf_slu_runtime_{zlib.crc32(bytes(archive))}")
    package.__path__ = [str(archive)]
    sys.modules.setdefault(package.__name__, package)
    return importlib.import_module(f"{package.__name__}.{module_name}")


def load(threads: int | None = None) -> Any:
    return import_runtime("onnx_backend").load_export(DIRECTORY, threads)


def main() -> int:
    options = import_runtime("prediction_options")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", nargs="*", metavar="TEXT")
    options.add_prediction_arguments(parser)
    args = parser.parse_intermixed_args()
    lines = (line.decode("utf-8-sig", "surrogateescape").rstrip("\r\n") for line in sys.stdin.buffer)
    return options.print_predictions(load(), args, args.texts or lines)


if __name__ == "__main__":
    # Exit silently on Ctrl-C and on a closed pipe. Windows has no SIGPIPE.
    for name in {"SIGINT", "SIGPIPE"} & set(dir(signal)):
        signal.signal(getattr(signal, name), signal.SIG_DFL)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        sys.exit(main())
    except (ValueError, ImportError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
