"""`hf-slu convert` against a plain `json.loads` loop over the same records, each timed as a process.

python benchmarks/convert.py [--rows 1000000] [--data DATA]
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from processes import measure_process, write_input
from result_files import append_provenance, load_result, save_result

from hf_slu.reporting.tables import format_markdown_table

BASELINE_PROGRAM = "import json, sys\nfor line in open(sys.argv[1], encoding='utf-8'):\n    json.loads(line)"


def format_tables(directory: Path) -> dict[str, str]:
    if not (result := load_result(directory, "convert")):
        return {}
    baseline, seconds = result["baseline_cpu_seconds"], result["cpu_seconds"]
    memory = f"{result['peak_memory_mb']} ({result['peak_memory_mb_for_tenth']} for a tenth of the rows)"
    rows = [
        ("A `json.loads` loop", f"{baseline:.1f}", ""),
        ("`hf-slu convert`", f"{seconds:.1f} ({seconds / baseline:.1f}x)", memory),
    ]
    table = format_markdown_table([f"{result['rows']:,} rows of JSON Lines", "CPU seconds", "Peak MB"], rows)
    return {"convert": append_provenance(table, result)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--data", default="massive:en-US", help="its train rows are repeated up to --rows")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        source, output = Path(directory, "in.jsonl"), Path(directory, "out.jsonl")
        convert = ("-m", "hf_slu", "convert", str(source), str(output))
        write_input(args.data, args.rows // 10, source)
        _, small_peak = measure_process(*convert)
        write_input(args.data, args.rows, source)
        runs = [
            (measure_process("-c", BASELINE_PROGRAM, str(source)), measure_process(*convert))
            for _ in range(args.repeats)
        ]
        with output.open("rb") as file:
            if sum(1 for _ in file) != args.rows:
                raise SystemExit("convert lost rows")
    baseline_seconds, convert_seconds = (statistics.median(run[side][0] for run in runs) for side in (0, 1))
    result = {
        "rows": args.rows,
        "baseline_cpu_seconds": round(baseline_seconds, 2),
        "cpu_seconds": round(convert_seconds, 2),
        "peak_memory_mb": round(max(run[1][1] for run in runs)),
        "peak_memory_mb_for_tenth": round(small_peak),
    }
    save_result("convert", result)


if __name__ == "__main__":
    main()
