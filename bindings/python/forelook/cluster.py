"""Spreads `forelook extract` or `forelook study` over a Ray cluster, or over this machine.

Each task is the ordinary command with `--shard`, so the results are the same files. Every node must
see the current folder and the data at the same paths. Flags not listed here, such as --data, go to
the command.
"""

import argparse
import ctypes
import os
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

# With several tasks for each place, a slow one holds little up, and a lost one costs little.
TASKS_PER_PLACE = 4
PR_SET_PDEATHSIG = 1


class CommandFailed(Exception):
    """The command said why it could not work, so another try would end the same way."""


class CommandKilled(Exception):
    """A signal ended the command, as when memory runs out. Ray tries it again."""


def end_with_parent() -> Callable[[], object] | None:
    """A command must not outlive its worker, or it would run beside its own retry."""
    if sys.platform != "linux":
        return None
    return partial(ctypes.CDLL(None).prctl, PR_SET_PDEATHSIG, int(signal.SIGKILL))


def run_command(program: str | None, arguments: list[str], folder: str) -> tuple[str, str]:
    """This is the task. It gives the command's output and its log."""
    command = [program] if program else [sys.executable, "-m", "forelook"]
    try:
        done = subprocess.run(
            command + arguments,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
            # This is one system call, which takes no lock that another thread could hold.
            preexec_fn=end_with_parent(),
        )
    except OSError as error:
        raise CommandFailed(f"error: {error}, on {os.uname().nodename}") from None
    if done.returncode < 0:
        raise CommandKilled(f"error: it was ended by {signal.Signals(-done.returncode).name}")
    if done.returncode > 0:
        raise CommandFailed(done.stderr.strip())
    return done.stdout, done.stderr


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("give 1 or more")
    return int(text)


def parse(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """Gives our own options, and the ordinary command's arguments."""
    parser = argparse.ArgumentParser("forelook-ray", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("job", choices=["extract", "study"])
    add("--out", required=True, metavar="DIR", help="the folder that all tasks write to")
    add("--address", help="the cluster's HOST:PORT, or auto; by default, this machine alone")
    add("--command", metavar="PATH", help="a full build of forelook, for video files or a study")
    add("--tasks", type=positive, metavar="N", help="how many shards to make")
    add("--threads", type=positive, default=1, metavar="N", help="CPUs for each task (1)")
    add("--gpus", type=float, default=0, metavar="N", help="GPUs for each task (0)")
    add("--retries", type=int, default=3, metavar="N", help="for a task that is killed (3)")
    add("--format", default="text" if sys.stdout.isatty() else "json", help="text or json")
    add("--shard", help=argparse.SUPPRESS)
    options, rest = parser.parse_known_args(arguments)
    if options.shard:
        parser.error("the shards are made for you. Give their number with --tasks")
    if options.job == "study" and not options.command:
        parser.error("a study needs libtorch, which this package lacks. Give --command PATH")
    return options, [options.job, f"--out={options.out}", f"--threads={options.threads}", *rest]


def cause_of(error: Exception) -> str:
    cause = getattr(error, "cause", None)
    if isinstance(cause, CommandFailed | CommandKilled):
        return str(cause)
    return f"error: Ray gave up on it: {error}"


def run_shards(ray: Any, task: Any, count: int, title: str) -> None:
    """Runs every shard, and then names those that failed."""
    from tqdm import tqdm

    pending = {task([f"--shard={shard}/{count}", "--quiet"]): shard for shard in range(count)}
    failures, warnings = defaultdict(list), set()
    with tqdm(desc=title, total=count, unit="task") as bar:
        while pending:
            (ended,), _ = ray.wait(list(pending))
            shard = pending.pop(ended)
            try:
                for line in ray.get(ended)[1].splitlines():
                    if line not in warnings:
                        warnings.add(line)
                        bar.write(line, file=sys.stderr)
            except ray.exceptions.RayError as error:
                failures[cause_of(error)].append(shard)
                bar.set_postfix(failed=sum(map(len, failures.values())), refresh=False)
            bar.update()
    if failures:
        raise CommandFailed("\n".join(report_of(failures, count)))


def report_of(failures: dict[str, list[int]], count: int) -> Iterator[str]:
    for cause, shards in failures.items():
        if len(shards) == count:
            yield f"Every shard failed:\n{cause}"
            return
        names = ", ".join(f"{shard}/{count}" for shard in sorted(shards))
        yield f"Shard {names} failed:\n{cause}"
    yield "The same command goes on from what is done."


def spread(ray: Any, options: argparse.Namespace, arguments: list[str]) -> str:
    """Runs the shards, and then the whole command, which finds all done and reports on it."""
    have, need = ray.cluster_resources(), {"CPU": options.threads, "GPU": options.gpus}
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if not any(all(node.get(kind, 0) >= need[kind] for kind in need) for node in nodes):
        raise CommandFailed(
            f"error: no node has {options.threads} CPUs and {options.gpus:g} GPUs. "
            "Give fewer --threads or --gpus."
        )
    places = min(int(have.get(kind, 0) / each) for kind, each in need.items() if each)
    remote = ray.remote(
        num_cpus=options.threads,
        num_gpus=options.gpus,
        max_retries=options.retries,
        retry_exceptions=[CommandKilled],
    )(run_command)

    def task(more: list[str]) -> Any:
        return remote.remote(options.command, arguments + more, os.getcwd())

    run_shards(ray, task, options.tasks or TASKS_PER_PLACE * places, options.job)
    print("Every shard is done. A last pass finds their work, and reports on it.", file=sys.stderr)
    try:
        output: str = ray.get(task([f"--format={options.format}"]))[0]
    except ray.exceptions.RayError as error:
        raise CommandFailed(f"The last pass failed:\n{cause_of(error)}") from None
    return output


def main() -> int:
    options, arguments = parse(sys.argv[1:])
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if not options.address:
        # Ray runs any code that it is sent. With this it listens on loopback alone.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    # Ray prints the news of a lost node, which must not get into the JSON.
    results, sys.stdout = sys.stdout, sys.stderr
    try:
        import ray

        local = {"address": "local", "include_dashboard": False}
        where = {"address": options.address} if options.address else local
        ray.init(**where, logging_level="error", log_to_driver=False)
        print(spread(ray, options, arguments), end="", file=results, flush=True)
    except ModuleNotFoundError as error:
        sys.exit(f"error: {error}. Install Forelook with its `ray` extra.")
    except ConnectionError as error:
        sys.exit(f"error: cannot reach Ray at {options.address}: {error}")
    except CommandFailed as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("error: it was interrupted. The same command goes on from what is done.")
    return 0
