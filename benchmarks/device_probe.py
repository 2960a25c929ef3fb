"""Times one system in a fresh process, which imports only what that system needs. Linux only."""

import importlib
import json
import re
import runpy
import statistics
import sys
import time
from pathlib import Path


def load_system(system):
    """Return a function from a list of texts to their predictions."""
    directory = Path(system["directory"])
    if system["kind"] == "export":
        return runpy.run_path(directory / "predict.py")["load"](threads=1).predict
    if system["kind"] == "torch":
        return importlib.import_module("hf_slu").load_predictor(directory).predict
    return importlib.import_module(f"peers.{system['kind']}").load_predictor(directory)


def _time_prediction(predict, texts):
    start = time.perf_counter()
    predict(texts)
    return time.perf_counter() - start


def measure_system(system, single, batch, seconds, launched):
    if system["kind"] == "spacy_pipeline":
        # spaCy imports torch wherever it is installed, which a device would not have.
        sys.modules["torch"] = None
    predict = load_system(system)
    predict(single[:1])
    cold_start = time.time() - launched
    latencies, deadline = [], time.perf_counter() + seconds
    for text in single[1:]:
        latencies.append(_time_prediction(predict, [text]))
        if time.perf_counter() > deadline:
            break
    # Truncate the batch to a few seconds of work for slow systems.
    batch = batch[: max(256, int(2 * seconds / statistics.median(latencies)))]
    rate = len(batch) / _time_prediction(predict, batch)
    # getrusage would count the memory of the process that started this one.
    peak_kib = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return {
        "cold_start_s": cold_start,
        "latencies": latencies,
        "requests_per_s": rate,
        "peak_memory_mb": peak_kib * 1024 / 1e6,
    }


if __name__ == "__main__":
    print(json.dumps(measure_system(**json.load(sys.stdin))))
