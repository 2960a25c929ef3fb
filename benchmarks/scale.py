"""Times preprocessing and one BiLSTM epoch, at two sizes ten times apart, each as a process.

python benchmarks/scale.py [--rows 3500000] [--data DATA] [any other option of hf-slu train]
"""

import argparse
import tempfile
from pathlib import Path

from processes import measure_process, write_input
from result_files import append_provenance, load_result, save_result

from hf_slu.reporting.tables import format_markdown_table


def format_tables(directory: Path) -> dict[str, str]:
    if not (result := load_result(directory, "scale")):
        return {}
    rows = [[f"{run[key]:,}" for key in ("rows", "cpu_seconds", "peak_memory_mb")] for run in result["runs"]]
    return {
        "scale": append_provenance(format_markdown_table(["Rows", "CPU seconds", "Peak MB"], rows), result)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=3_500_000)
    parser.add_argument("--data", default="massive:en-US", help="its train rows are repeated up to --rows")
    args, options = parser.parse_known_args()
    runs = []
    for rows in (args.rows // 10, args.rows):
        with tempfile.TemporaryDirectory() as directory:
            write_input(args.data, rows, Path(directory, "rows.jsonl"))
            seconds, peak = measure_process(
                *("-m", "hf_slu", "train", "--architecture=bilstm", "--num_train_epochs=1", *options),
                *(f"--train_data={directory}/rows.jsonl", f"--output_dir={directory}/model"),
            )
        runs.append({"rows": rows, "cpu_seconds": round(seconds), "peak_memory_mb": round(peak)})
    save_result("scale", {"runs": runs})


if __name__ == "__main__":
    main()
