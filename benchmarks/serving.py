"""Throughput of `hf-slu serve` against a plain endpoint, with 32 clients on loopback. Use an idle machine.

The plain endpoint is a FastAPI route that calls the pipeline (for an export, the predictor) once per request,
on the same uvicorn. Every response is compared with a prediction made in advance. `--soak` runs only
`hf-slu serve`, varies the options between requests, and also checks that its memory stays flat.
"""

import argparse
import asyncio
import random
import statistics
import sys
import time
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
import psutil
import uvloop
from processes import HOST, start_server
from result_files import append_provenance, load_result, save_result

import hf_slu
from hf_slu.data import read_records
from hf_slu.loading import is_export, resolve_model_directory
from hf_slu.reporting.tables import format_markdown_table

CLIENT_COUNT = 32
WARMUP_SECONDS = 2
RESPONSE_TIMEOUT = 120
# Batching changes the order of floating-point sums, and int8 rounding amplifies the difference.
SCORE_TOLERANCE = 0.02
MAX_MEMORY_GROWTH = 0.05
MODEL_KINDS = {"transformer": "Transformer", "export": "BiLSTM export"}

# An HTTP request and the expected prediction.
type Case = tuple[bytes, dict[str, Any]]


def run_plain_endpoint(model: str, port: int, is_async: bool) -> None:
    import uvicorn
    from fastapi import FastAPI
    from pydantic import BaseModel

    class Body(BaseModel):
        text: str

    if is_export(resolve_model_directory(model)):
        predict = hf_slu.load_predictor(model).predict
    else:
        from transformers import pipeline

        predict = pipeline("slu", model=model)

    def predict_in_thread(body: Body):
        return predict([body.text])[0]

    async def predict_in_event_loop(body: Body):
        return predict([body.text])[0]

    app = FastAPI()
    app.post("/predict")(predict_in_event_loop if is_async else predict_in_thread)
    uvicorn.run(app, host=HOST, port=port, access_log=False, log_level="warning")


def create_cases(model: str, records: list[Any], vary_options: bool) -> list[Case]:
    predictor, rng, cases = hf_slu.load_predictor(model), random.Random(0), []
    for record in records:
        lists = {
            slot["label"]: [slot["value"]]
            for slot in record["slots"]
            if slot["label"] in predictor.slot_labels
        }
        choices = [{}, {"top_k": 2}, {"intents": rng.sample(predictor.intents, 2)}, {"slot_values": lists}]
        options = rng.choice(choices) if vary_options else {}
        body = orjson.dumps({"text": record["text"], **options})
        head = f"POST /predict HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\n"
        head += f"Content-Length: {len(body)}"
        cases.append((f"{head}\r\n\r\n".encode() + body, predictor.predict([record["text"]], **options)[0]))
    return cases


def is_close(actual: Any, expected: Any) -> bool:
    if isinstance(expected, dict):
        return actual.keys() == expected.keys() and all(
            is_close(actual[key], expected[key]) for key in expected
        )
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(is_close, actual, expected, strict=True))
    return abs(actual - expected) <= SCORE_TOLERANCE if isinstance(expected, float) else actual == expected


async def run_client(port: int, cases: list[Case], seed: int, deadline: float, counts: Counter[str]) -> None:
    """Send one request after another. This is raw HTTP, so that clients take little of the server's CPU."""
    rng = random.Random(seed)
    reader, writer = await asyncio.open_connection(HOST, port)
    while time.perf_counter() < deadline:
        request, expected = rng.choice(cases)
        writer.write(request)
        counts["sent"] += 1
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(head.partition(b"content-length:")[2].partition(b"\r")[0]))
        is_correct = head.startswith(b"HTTP/1.1 200") and is_close(orjson.loads(body), expected)
        counts["correct"] += is_correct
    writer.close()


async def apply_load(process: psutil.Process, port: int, cases: list[Case], seconds: float) -> dict[str, Any]:
    """Run the clients. A lost request raises a connection error or a timeout."""
    counts: Counter[str] = Counter()
    memory_samples = []
    start, cpu_start = time.perf_counter(), sum(process.cpu_times()[:2])
    async with asyncio.timeout(seconds + RESPONSE_TIMEOUT), asyncio.TaskGroup() as group:
        for seed in range(CLIENT_COUNT):
            group.create_task(run_client(port, cases, seed, start + seconds, counts))
        for _ in range(40):
            await asyncio.sleep(
                max(0, start + seconds * (len(memory_samples) + 1) / 40 - time.perf_counter())
            )
            memory_samples.append(process.memory_info().rss / 1e6)
    return {
        "requests": counts["sent"],
        "wrong_responses": counts["sent"] - counts["correct"],
        "requests_per_second": round(counts["sent"] / (time.perf_counter() - start), 1),
        "server_cpu_ms_per_request": round(
            1000 * (sum(process.cpu_times()[:2]) - cpu_start) / counts["sent"], 3
        ),
        "memory_mb_by_quarter": [
            round(statistics.median(memory_samples[i : i + 10]), 1) for i in range(0, 40, 10)
        ],
    }


def measure_server(arguments: list[str], cases: list[Case], seconds: float) -> dict[str, Any]:
    with start_server(arguments) as (process, port):
        uvloop.run(apply_load(process, port, cases, WARMUP_SECONDS))
        return uvloop.run(apply_load(process, port, cases, seconds))


def _format_speed_row(result: dict[str, Any]) -> list[str]:
    speedups = (f"{result[name]['serve_speedup']:.1f}x" for name in ("plain_def", "plain_async"))
    return [f"{result['serve']['requests_per_second']:,.0f}", *speedups]


def _format_soak_row(result: dict[str, Any]) -> list[str]:
    served = result["serve"]
    memory = ", ".join(f"{megabytes:.0f}" for megabytes in served["memory_mb_by_quarter"])
    return [f"{served['requests']:,}", served["wrong_responses"], memory]


def format_tables(directory: Path) -> dict[str, str]:
    tables = {}
    for name, header, format_row in (
        (
            "serving",
            ["`hf-slu serve`, requests/s", "Against `def`", "Against `async def`"],
            _format_speed_row,
        ),
        ("serving_soak", ["Requests", "Wrong responses", "Memory by quarter, MB"], _format_soak_row),
    ):
        results = {title: load_result(directory, f"{name}_{kind}") for kind, title in MODEL_KINDS.items()}
        if rows := [[title, *format_row(result)] for title, result in results.items() if result]:
            table = format_markdown_table(["Model", *header], rows)
            tables[name] = append_provenance(table, *filter(None, results.values()))
    return tables


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a transformer, or the export of a BiLSTM")
    parser.add_argument("--data", default="massive:en-US")
    parser.add_argument("--text_count", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=15, help="the duration of each server's run")
    parser.add_argument("--soak", action="store_true")
    parser.add_argument("--plain", choices=("def", "async"), help=argparse.SUPPRESS)
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.plain:
        run_plain_endpoint(args.model, args.port, args.plain == "async")
        return 0
    records = list(islice(read_records(args.data, prefer="validation"), args.text_count))
    cases = create_cases(args.model, records, vary_options=args.soak)
    served = measure_server(["-m", "hf_slu", "serve", args.model], cases, args.seconds)
    results = {"serve": served}
    for style in () if args.soak else ("def", "async"):
        plain = measure_server([__file__, args.model, f"--plain={style}"], cases, args.seconds)
        plain["serve_speedup"] = round(served["requests_per_second"] / plain["requests_per_second"], 2)
        results[f"plain_{style}"] = plain
    kind = "export" if is_export(resolve_model_directory(args.model)) else "transformer"
    save_result(f"serving_soak_{kind}" if args.soak else f"serving_{kind}", results)
    # The first quarter fills the caches.
    _, second_quarter, _, last_quarter = served["memory_mb_by_quarter"]
    has_leak = args.soak and last_quarter > second_quarter * (1 + MAX_MEMORY_GROWTH)
    return int(has_leak or served["wrong_responses"] > 0)


if __name__ == "__main__":
    sys.exit(main())
