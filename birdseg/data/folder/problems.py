"""What is wrong in a folder, gathered so that all of it can be shown at once."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from birdseg.errors import BirdsegError


@dataclass(frozen=True)
class Problem:
    file: str
    line: int | None
    message: str
    stops_training: bool

    def __str__(self) -> str:
        place = self.file + (f", line {self.line}" if self.line else "")
        return f"{place}: {self.message}"


class Problems(list[Problem]):
    def note(self, path: Path, line: int | None, message: str) -> None:
        self.append(Problem(str(path), line, message, stops_training=False))

    def lines(self, per_file: int) -> Iterator[str]:
        by_file = defaultdict(list)
        for problem in sorted(self, key=lambda problem: not problem.stops_training):
            by_file[problem.file].append(problem)
        for file, problems in by_file.items():
            yield from ("error: " * p.stops_training + str(p) for p in problems[:per_file])
            if rest := len(problems[per_file:]):
                yield f"{file}: {rest} more, which `birdseg inspect --json` lists"

    @contextmanager
    def catching(self, path: Path, line: int | None = None, stops: bool = True) -> Iterator[None]:
        """Keeps an error as a problem, and goes on after the block."""
        try:
            yield
        except BirdsegError as error:
            message = str(error).removeprefix(str(path)).removeprefix(": ")
            if message.startswith(", line "):
                number, message = message.removeprefix(", line ").split(": ", 1)
                line = int(number)
            self.append(Problem(str(path), line, message, stops))
