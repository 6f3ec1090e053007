"""The processes that torchrun starts for one run. Without torchrun, there is just the lead."""

import atexit
import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

from birdseg.errors import BirdsegError

Result = TypeVar("Result")
LONGEST_WAIT = timedelta(hours=12)  # for the lead to validate. torchrun ends all if one dies.


@dataclass(frozen=True)
class Ranks:
    own: int = 0
    count: int = 1
    on_this_machine: int = 1

    @classmethod
    def joined(cls) -> "Ranks":
        if not distributed.is_torchelastic_launched() or os.environ["WORLD_SIZE"] == "1":
            return cls()
        if not distributed.is_initialized():  # a sweep has several runs
            backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
            distributed.init_process_group(backend, timeout=LONGEST_WAIT)
        atexit.unregister(distributed.destroy_process_group)
        here = int(os.environ["LOCAL_WORLD_SIZE"])
        return cls(distributed.get_rank(), distributed.get_world_size(), here)

    @property
    def is_lead(self) -> bool:
        return self.own == 0

    def from_lead(self, work: Callable[[], Result]) -> Result:
        """Only the lead does it, and every rank gets its result or its error."""
        if self.count == 1:
            return work()
        outcome: list[Any] = [None]
        if self.is_lead:
            try:
                outcome = [work()]
            except (BirdsegError, OSError) as error:
                outcome = [error]
        distributed.broadcast_object_list(outcome, src=0)
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        return outcome[0]

    def finished(self) -> None:
        """Not after a fault: then leaving the group would wait for ranks that wait for this one."""
        if self.count > 1:
            atexit.register(distributed.destroy_process_group)

    def say(self, text: str) -> None:
        if self.is_lead:
            print(text)
