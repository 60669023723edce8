"""Compares generated programs with XLA, on several workers, and saves each failure after shrinking it."""

import argparse
import collections
import contextlib
import itertools
import multiprocessing
import os
import random
import sys
import time
from multiprocessing.connection import wait
from pathlib import Path

import hypothesis
import numpy as np
from generator import FAMILIES, Mismatch, check, large, programs
from generator.check import text_of

from stablehlo_trt.report.hints import FAILED_BUILD

# JAX and XLA keep what they compiled, so each seed gets a new process.
_PROGRAMS_PER_SEED = 200


class _OutOfTime(BaseException):
    """Gets past Hypothesis, which has no limit on the time for shrinking."""


def _traits(executable, is_dynamic):
    hints = [fallback.hint for fallback in executable.report.fallbacks]
    traits = {"split": hints, "dynamic": is_dynamic, "unbuilt": FAILED_BUILD in hints}
    return [trait for trait, holds in traits.items() if holds]


def _explore_large(seed, args, parent):
    """As `_explore`, but nothing is shrunk: the size is the point."""
    for number in range(seed * _PROGRAMS_PER_SEED, (seed + 1) * _PROGRAMS_PER_SEED):
        program = large.draw_program(number, args.families, args.dynamic)
        exported = program.export()
        parent.send(("running", f"// {program.description}\n{text_of(exported)}"))
        try:
            executable = large.check(program, args.device, exported, args.must_build)
        except large.WrongOracle as dispute:
            print(
                f"not counted, as XLA on the GPU fails or differs from XLA on the CPU: {dispute}", flush=True
            )
            continue
        except Mismatch as failure:
            (args.output / f"seed-{seed}.mlir").write_text(str(failure), encoding="utf-8")
            parent.send(("failed", failure.problem))
            return
        traits = _traits(executable, program.is_dynamic)
        if "unbuilt" in traits:
            print(
                f"right, but on XLA: {program.description}: {executable.report.fallbacks[0]}"[:700],
                flush=True,
            )
        parent.send(("passed", traits))


def _explore(seed, args, parent):
    """Sends each program before it runs, then its outcome. The first failure ends a seed."""
    failures, passed = [], set()

    def save(failure, name):
        (args.output / f"{name}.mlir").write_text(str(failure), encoding="utf-8")
        np.savez(args.output / f"{name}.npz", *failure.inputs)

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=_PROGRAMS_PER_SEED,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(programs(args.families, args.dynamic))
    def agrees(program):
        if failures and time.monotonic() > failures[0] + args.shrink_seconds:
            raise _OutOfTime
        exported = program.export()
        if (text := text_of(exported)) in passed and not failures:
            return
        parent.send(("running", text))
        try:
            executable = check(program, args.device, exported, args.must_build)
        except Mismatch as failure:
            if not failures:
                # After a fault on the GPU every program fails, and shrinking loses the guilty one.
                save(failure, f"seed-{seed}-first")
            failures.append(time.monotonic())
            save(failure, f"seed-{seed}")
            parent.send(("failed", failure.problem))
            raise
        if not failures:
            passed.add(text)
            parent.send(("passed", _traits(executable, program.sizes[0])))

    with contextlib.suppress(Mismatch, _OutOfTime):
        agrees()


class _Worker:
    def __init__(self, seed, args):
        context = multiprocessing.get_context("spawn")
        self.seed, self.text, self.problem, self.heard = seed, "", None, time.monotonic()
        self.pipe, childs_pipe = context.Pipe(duplex=False)
        explore = _explore_large if args.large else _explore
        self.process = context.Process(target=explore, args=(seed, args, childs_pipe), daemon=True)
        self.process.start()
        childs_pipe.close()

    def listen(self, passed):
        """Takes one message. Gives False once the process has ended."""
        try:
            kind, content = self.pipe.recv()
        except EOFError:
            self.process.join()
            return False
        self.heard = time.monotonic()
        if kind == "running":
            self.text = content
        elif kind == "failed":
            self.problem = content
        else:
            passed[hash(self.text)] = content
        return True

    def is_late(self, args):
        return time.monotonic() > self.heard + args.deadline

    def finish(self, args):
        """Ends the process, and reports whether it found a failure."""
        path, status = args.output / f"seed-{self.seed}.mlir", self.process.exitcode
        if (status or self.is_late(args)) and not self.problem:
            self.problem = (
                f"the worker {f'ended with status {status}' if status else 'gave no answer in time'}"
            )
            path.write_text(f"// {self.problem}, after it began this program\n{self.text}", encoding="utf-8")
        self.process.kill()
        if self.problem:
            print(f"{path}: {' '.join(self.problem.split())[:500]}", flush=True)
        return bool(self.problem)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--programs", type=int, default=5000, help="stop when this many different programs have passed")
    add("--seconds", type=float, default=86400, help="or after this long")
    add("--failures", type=int, default=20, help="or after this many failures")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="where our side runs")
    add("-j", "--workers", type=int, default=os.cpu_count(), help="processes")
    add("--seed", type=int, default=random.randrange(10**6), help="the first; later workers count on from it")
    add("--large", action="store_true", help="tensors of real sizes, against XLA on the same device")
    add("--families", nargs="+", choices=[*FAMILIES, *large.FAMILIES], help="the kinds to draw, if not all")
    add(
        "--dynamic",
        action=argparse.BooleanOptionalAction,
        help="symbolic dimensions in every program, or none",
    )
    add("--must-build", action="store_true", help="fail where XLA takes over an engine that does not build")
    add("--deadline", type=float, default=120, help="the seconds after which one program counts as failed")
    add("--shrink-seconds", type=float, default=60, help="for one failure")
    add("--output", type=Path, default=Path("build/mismatches"), help="folder for the failures")
    args = parser.parse_args()
    known = list(large.FAMILIES if args.large else FAMILIES)
    args.families = args.families or known
    if not set(args.families) <= set(known):
        parser.error(f"with{'' if args.large else 'out'} --large, the families are {', '.join(known)}")
    args.output.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # Timing kernels takes long, and tells nothing on a GPU that the workers share.
    os.environ.setdefault("XLA_FLAGS", "--xla_gpu_autotune_level=0")
    if args.device == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"

    start, seeds, workers, passed, failures = time.monotonic(), itertools.count(args.seed), [], {}, 0
    while (
        len(passed) < args.programs and failures < args.failures and time.monotonic() < start + args.seconds
    ):
        workers += [_Worker(next(seeds), args) for _ in range(args.workers - len(workers))]
        ready = wait([worker.pipe for worker in workers], timeout=1)
        for worker in list(workers):
            if not worker.listen(passed) if worker.pipe in ready else worker.is_late(args):
                workers.remove(worker)
                failures += worker.finish(args)
    failures += sum(worker.finish(args) for worker in workers)
    traits = collections.Counter(trait for found in passed.values() for trait in found)
    print(
        f"{len(passed)} different programs agree with XLA on {args.device} ({traits['dynamic']} dynamic, "
        f"{traits['split']} with an XLA segment, {traits['unbuilt']} for an engine that did not build) "
        f"and {failures} failed, in {time.monotonic() - start:.0f} s from seed {args.seed}"
    )
    return int(failures > 0 or not passed)


if __name__ == "__main__":
    sys.exit(main())
