"""How the workflow grows with samples, data sets and cores."""

from collections.abc import Iterator

import yaml

from benchmarks.measuring import (
    DEGBENCH,
    BenchmarkInputs,
    Row,
    run_command,
    run_workflow,
    save_study,
    simulate_values,
)

_PROBES = 54_675


def measure_large_study(inputs: BenchmarkInputs) -> Iterator[Row]:
    for samples in (200, 2000):
        directory = inputs.scratch / str(samples)
        save_study(directory, simulate_values(_PROBES, samples), samples // 2)
        usage, matrix = run_workflow(directory), _PROBES * samples * 8 / 2**20
        yield {
            "Samples": samples,
            "File to report (s)": usage.seconds,
            "Largest job (MB)": round(usage.megabytes),
            "Times the matrix": usage.megabytes / matrix,
            "Results (MB)": round(
                sum(f.lstat().st_size for f in directory.rglob("results/**/*")) / 1e6
            ),
            "Report (MB)": (directory / "results/report.html").stat().st_size / 1e6,
        }


def measure_rules(inputs: BenchmarkInputs) -> Iterator[Row]:
    """Each rule alone, for the resources that it asks of a cluster."""
    for samples in (20, 500):
        directory = inputs.scratch / str(samples)
        save_study(directory, simulate_values(_PROBES, samples), samples // 2)
        for rule in (
            "prepare",
            "calibrate",
            "test_genes",
            "write_genes",
            "draw_contrast",
            "report",
        ):
            usage = run_workflow(directory, "--cores=1", "--until", rule)
            yield {
                "Samples": samples,
                "Rule": rule,
                "Seconds": round(usage.seconds),
                "MB": round(usage.megabytes),
            }


def measure_planning(inputs: BenchmarkInputs) -> Iterator[Row]:
    dataset = save_study(inputs.scratch, simulate_values(100, 6), 3)
    for count in (1, 100, 1000):
        datasets = {f"d{index}": dataset for index in range(count)}
        (inputs.scratch / "config.yaml").write_text(yaml.safe_dump({"datasets": datasets}))
        yield {
            "Data sets": count,
            "Planning (s)": run_workflow(inputs.scratch, "-n", "--quiet").seconds,
        }


def measure_papers(inputs: BenchmarkInputs) -> Iterator[Row]:
    for cores in (2, 1):
        command = [
            *DEGBENCH,
            "run",
            "--configfile",
            inputs.papers,
            "--directory",
            cores,
            f"-c{cores}",
        ]
        usage = run_command(command, inputs.scratch)
        yield {
            "Cores": cores,
            "Seconds": round(usage.seconds),
            "Largest job (MB)": round(usage.megabytes),
        }
