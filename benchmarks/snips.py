"""Times a SNIPS run of accuracy.py, as a process, against JointBERT's ten epochs. Use an idle machine.

The run's scores replace its stored result. JointBERT's time is projected from warm steps of its recipe,
before and after the run.
"""

import argparse
import time
from pathlib import Path
from statistics import fmean

from processes import measure_process
from result_files import RESULTS_DIRECTORY, append_provenance, load_result, save_result
from training_baselines import JointBaseline, measure_jointbert_throughput
from transformer_speed import read_shuffled_texts

import hf_slu
from hf_slu.data import read_records
from hf_slu.reporting.tables import format_markdown_table

ENCODER, EPOCHS, TIMED_STEPS = "google-bert/bert-base-uncased", 10, 6


def format_tables(directory: Path) -> dict[str, str]:
    if not (result := load_result(directory, "snips")):
        return {}
    seconds, baseline_seconds = result["seconds"], result["jointbert_projected_seconds"]
    row = ["SNIPS", f"{seconds:,}", f"{baseline_seconds:,}", f"{baseline_seconds / seconds:.1f}x"]
    table = format_markdown_table(["Data", "hf-slu, s", "JointBERT, projected, s", "Speedup"], [row])
    return {"snips_speed": append_provenance(table, result)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, choices=(1, 2, 3), default=1)
    run_name = f"snips-seed{parser.parse_args().seed}"
    texts, labels = read_shuffled_texts("snips", "train"), hf_slu.label_config(read_records("snips", "train"))
    baseline = JointBaseline(ENCODER, len(labels["intents"]), 1 + 2 * len(labels["slot_labels"]))
    rates = [measure_jointbert_throughput(baseline, ENCODER, texts, TIMED_STEPS)]
    (RESULTS_DIRECTORY / "accuracy" / f"{run_name}.json").unlink(missing_ok=True)
    start = time.perf_counter()
    measure_process(str(Path(__file__).with_name("accuracy.py")), run_name)
    seconds = time.perf_counter() - start
    rates.append(measure_jointbert_throughput(baseline, ENCODER, texts, TIMED_STEPS))
    projected = EPOCHS * len(texts) / fmean(rates)
    save_result("snips", {"seconds": round(seconds), "jointbert_projected_seconds": round(projected)})


if __name__ == "__main__":
    main()
