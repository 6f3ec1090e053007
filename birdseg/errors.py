"""What the commands show as a message, without a traceback."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class BirdsegError(Exception):
    """Something the user can put right. The message names the file or setting, and the cause."""


class EngineError(BirdsegError):
    """The library or device that runs a network has failed. No recording is at fault."""


@contextmanager
def engine_faults(*kinds: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        cause = str(error).partition("\n")[0]
        raise EngineError(f"the network can't be run: {cause}; try another engine") from None


@contextmanager
def plain_messages() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack some of a name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except BirdsegError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
