"""Runs Quadriga and its peers, one program at a time, and notes those that fail."""

import json
import math
import os
import shlex
import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rows import Figure

SCRIPTS = Path(__file__).parent / "peers"


@dataclass(frozen=True)
class Outcome:
    output: bytes
    succeeded: bool
    peak_bytes: float
    """Of the largest process that the program waited for, and no less than this script's own."""


@dataclass
class Programs:
    """A program that fails adds to `failures`, and gives figures that have `failed`."""

    quadriga: Path
    peers: Path
    limit_seconds: float
    failures: list[str] = field(default_factory=list)

    def fail(self, message: str) -> None:
        self.failures.append(message)
        print(f"FAILED: {message}", file=sys.stderr, flush=True)

    def ours(
        self, name: str, size: int, devices: str, *flags: str, ranks: int = 1, **variables: str
    ) -> Figure:
        return self.ours_with_peak(name, size, devices, *flags, ranks=ranks, **variables)[0]

    def ours_with_peak(
        self, name: str, size: int, devices: str, *flags: str, ranks: int = 1, **variables: str
    ) -> tuple[Figure, Figure]:
        launcher = mpirun(ranks, "none") if ranks > 1 else []
        outcome = self._run([*launcher, *self._bench([name], size, devices), *flags], variables)
        (figure,) = our_figures(outcome.output) if outcome.succeeded else [failure("Quadriga")]
        return figure, Figure("Quadriga", outcome.peak_bytes)

    def several(self, names: Sequence[str], size: int, devices: str) -> list[Figure]:
        """A figure for each name, from one process unless a benchmark ends it by failing."""
        figures: list[Figure] = []
        while rest := names[len(figures) :]:
            outcome = self._run(self._bench(rest, size, devices), {})
            found = our_figures(outcome.output) if outcome.output else []
            figures += self._account("Quadriga", outcome, found, len(rest))
        return figures

    def peak(self, *arguments: str) -> Figure:
        return Figure("Quadriga", self._run([self.quadriga, *arguments, "--json"], {}).peak_bytes)

    def peer(
        self, name: str, *arguments: object, launcher: Sequence[str] = (), **variables: str
    ) -> list[Figure]:
        """All the figures that it prints, or else a single failure."""
        outcome = self._run([*launcher, *self._peer(name), *arguments], variables)
        return peer_figures(outcome.output) if outcome.succeeded else [failure(name)]

    def peer_cases(self, name: str, cases: Sequence[str], **variables: str) -> list[Figure]:
        """A figure for each case, from one process unless a case ends it by failing."""
        figures: list[Figure] = []
        while rest := cases[len(figures) :]:
            outcome = self._run([*self._peer(name), *rest], variables)
            figures += self._account(name, outcome, peer_figures(outcome.output), len(rest))
        return figures

    def _bench(self, names: Sequence[str], size: int, devices: str) -> list[object]:
        return [self.quadriga, "bench", *names, f"--size={size}", f"--devices={devices}", "--json"]

    def _peer(self, name: str) -> list[object]:
        # Unbuffered, so that a crash leaves the cases before it.
        is_script = name.endswith(".py")
        return [sys.executable, "-u", SCRIPTS / name] if is_script else [self.peers / name]

    @staticmethod
    def _account(name: str, outcome: Outcome, found: list[Figure], asked: int) -> list[Figure]:
        """Blames a failure on the first case that has no figure, or else on the last."""
        if not outcome.succeeded:
            return [*found[: asked - 1], failure(name)]
        if len(found) != asked:
            raise ValueError(f"{name} gave {len(found)} figures for {asked} cases")
        return found

    def _run(self, words: Sequence[object], variables: dict[str, str]) -> Outcome:
        command = [str(word) for word in words]
        try:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                env=os.environ | variables,
            )
        except OSError as error:
            self.fail(f"cannot start {command[0]}: {error.strerror}")
            return Outcome(b"", False, math.nan)

        # SIGTERM, which lets mpirun take its ranks with it.
        deadline = threading.Timer(self.limit_seconds, child.terminate)
        deadline.start()
        with child:
            try:
                assert child.stdout is not None
                output = child.stdout.read()
                _, status, usage = os.wait4(child.pid, 0)
                child.returncode = os.waitstatus_to_exitcode(status)
            finally:
                was_late = deadline.finished.is_set()
                deadline.cancel()
                child.terminate()
        if child.returncode == 0 and not was_late:
            return Outcome(output, True, usage.ru_maxrss * 1024)
        late, ended = f"ran past {self.limit_seconds:g} s", f"ended with status {child.returncode}"
        self.fail(f"{shlex.join(command)} {late if was_late else ended}{complaint(output)}")
        return Outcome(output, False, math.nan)


def mpirun(ranks: int, binding: str) -> list[str]:
    return ["mpirun", "--oversubscribe", "--bind-to", binding, "-n", str(ranks)]


def failure(name: str) -> Figure:
    return Figure(name, math.nan)


def complaint(output: bytes) -> str:
    """With --json, Quadriga says what went wrong in its output."""
    try:
        return f": {json.loads(output)['error_message']}"
    except (ValueError, KeyError, TypeError):
        return ""


def our_figures(output: bytes) -> list[Figure]:
    return [
        Figure("Quadriga", done["seconds"]) for done in json.loads(output).get("benchmarks", [])
    ]


def peer_figures(output: bytes) -> list[Figure]:
    return [Figure(done["peer"], done["seconds"]) for done in map(json.loads, output.splitlines())]
