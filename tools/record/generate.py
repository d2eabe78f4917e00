"""Record systems that seeds draw, and score rtpslens on them. docs/generator.md has the method."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
from generator.drawing import draw
from generator.kinds import KINDS
from generator.running import build_fastdds_program, record
from generator.scoring import describe, score_file, totals


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command("record")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("first_seed", type=int)
@click.argument("count", type=int)
@click.option(
    "--kinds", "pool", default="development", help="`development`, `aside`, `all`, or NAME,NAME. A start will do."
)
@click.option("--always-mutate", is_flag=True, help="Draw no run without a mutation.")
@click.option("--aimed", is_flag=True, help="Draw one kind for each run, and then a system that it fits.")
@click.option("--jobs", default=24, show_default=True, help="How many systems run side by side.")
def record_runs(
    folder: Path, first_seed: int, count: int, pool: str, always_mutate: bool, aimed: bool, jobs: int
) -> None:
    """Record COUNT runs into FOLDER, except those that it holds. Needs root, and ROS_PYTHON as tools/record does."""
    if "ROS_PYTHON" not in os.environ:
        raise click.UsageError(
            "Set ROS_PYTHON to an interpreter that has rclpy; `make ros` makes build/ros/bin/python."
        )
    groups = {kind.name: ("all", "aside" if kind.set_aside else "development") for kind in KINDS.values()}
    kinds = [kind for name, kind in KINDS.items() if pool in groups[name] or name.startswith(tuple(pool.split(",")))]
    fastdds = build_fastdds_program(Path(__file__).parents[2] / "build/generator")
    folder.mkdir(parents=True, exist_ok=True)
    seeds = [seed for seed in range(first_seed, first_seed + count) if not (folder / f"{seed}.json").exists()]
    with ProcessPoolExecutor(jobs) as workers:
        runs = []
        for seed in seeds:
            system = draw(seed, kinds, always_mutate, aimed)
            runs.append(workers.submit(record, system, folder, fastdds))
            if len(runs) < jobs:
                time.sleep(20 / jobs)  # starting costs the most, so the starts are spread over the length of a run
        for run in runs:
            truth = run.result()
            print(truth.system.seed, f"{truth.cpu_seconds} CPU s", truth.failure or "", flush=True)


@main.command("score")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("seeds", type=int, nargs=-1)
@click.option("--all", "every_run", is_flag=True, help="List every run, and not only the misses.")
@click.option("--verbose", "-v", is_flag=True, help="Also list each run's system, pairs and alarms.")
def score_runs(folder: Path, seeds: tuple[int, ...], every_run: bool, verbose: bool) -> None:
    """Score rtpslens on the runs in FOLDER, or show those of some SEEDS in full."""
    chosen = seeds or sorted(int(path.stem) for path in folder.glob("*.json"))
    scores = [score_file(folder / f"{seed}.json") for seed in chosen]
    for result in scores:
        if seeds or every_run or result.missed:
            print(describe(result, verbose or bool(seeds)))
    print("", *totals(scores), sep="\n")


if __name__ == "__main__":
    main()
