"""The device benchmark's results as JSON, a Markdown table and a plot."""

from matplotlib.figure import Figure
from result_files import RESULTS_DIRECTORY, append_provenance, load_result, save_result

from hf_slu.reporting.tables import format_markdown_table

_COLUMNS = {
    "System": lambda system: system["name"],
    "Exact match": lambda system: (
        "not measured" if system["exact_match"] is None else f"{100 * system['exact_match']:.1f}"
    ),
    "Size, MB": lambda system: f"{system['bytes'] / 1e6:,.2f}",
    "Cold start, s": lambda system: f"{system['cold_start_s']:.2f}",
    "Peak memory, MB": lambda system: f"{system['peak_memory_mb']:,.0f}",
    "Median latency, ms": lambda system: f"{system['median_latency_ms']:.2f}",
    "99th percentile, ms": lambda system: f"{system['p99_latency_ms']:.2f}",
    "Batch, requests/s": lambda system: f"{system['requests_per_s']:,.0f}",
}


def _iterate_speedups(systems):
    """Yield a row with the speedup of each hf-slu system over the fastest peer of each group."""
    for ours in (system for system in systems if system["group"] == "ours"):
        for group in ("small peer", "mBERT"):
            peers = [system for system in systems if system["group"] == group]
            latency = min(peer["median_latency_ms"] for peer in peers) / ours["median_latency_ms"]
            throughput = ours["requests_per_s"] / max(peer["requests_per_s"] for peer in peers)
            yield f"{ours['name']} against the faster {group}", f"{latency:.1f}x", f"{throughput:.1f}x"


def format_tables(directory):
    if not (run := load_result(directory, "device")):
        return {}
    table = format_markdown_table(
        list(_COLUMNS), ([cell(s) for cell in _COLUMNS.values()] for s in run["systems"])
    )
    table += f"\n\nExact match is on the {run['split']} split of `{run['data']}`."
    if run["has_provided_mbert_scores"]:
        table += " mBERT's is from a separate training run of the same architecture."
    speedups = format_markdown_table(
        ["Speedup", "Latency", "Batch throughput"], _iterate_speedups(run["systems"])
    )
    return {"device": append_provenance(table, run), "device_speedups": speedups}


def _build_plot(run):
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    scored = [system for system in run["systems"] if system["exact_match"] is not None]
    for system in scored:
        point = system["bytes"] / 1e6, 100 * system["exact_match"]
        axes.scatter(*point, color="#d95f02" if system["group"] == "ours" else "#555555", zorder=3)
        axes.annotate(system["name"], point, (0, 7), textcoords="offset points", ha="center", fontsize=9)
    axes.set(xscale="log", xlabel="Size on disk, MB", ylabel=f"Exact match, {run['data']} {run['split']}")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.margins(x=0.25, y=0.15)
    axes.grid(color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def write_report(run):
    """Store `device.json` and `device.png`, and print the tables."""
    save_result("device", run)
    _build_plot(run).savefig(RESULTS_DIRECTORY / "device.png", dpi=150)
    print(*format_tables(RESULTS_DIRECTORY).values(), sep="\n\n")
