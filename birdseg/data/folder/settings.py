"""How to read a folder. configs/data/folder.yaml explains each setting."""

from dataclasses import dataclass

from birdseg.data.dataset import Coverage
from birdseg.errors import BirdsegError
from birdseg.settings import one_of


@dataclass(frozen=True)
class FolderSettings:
    root: str
    coverage: str
    subfolders: str
    label_column: str | None
    rename: list[str]
    ignore: list[str]
    unknown: list[str]
    not_birds: list[str]
    mask_rate: int | None
    mask_hop: int | None
    mask_lowest_row: str
    group: str
    validation_share: float
    test_share: float
    folds: int | None
    model_rate: int

    def __post_init__(self) -> None:
        for key, choices in {
            "coverage": list(map(str, Coverage)),
            "subfolders": ["auto", "species", "sites"],
            "mask_lowest_row": ["auto", "top", "bottom"],
            "group": ["auto", "site", "day", "recording"],
        }.items():
            one_of(dict.fromkeys(choices), getattr(self, key), f"data.{key}")
        if any(not all(map(str.strip, pair.rpartition("="))) for pair in self.rename):
            raise BirdsegError("data.rename takes pairs, as in 'data.rename=[old=new, other=new]'")
        if not 0 <= self.test_share < 1:
            raise BirdsegError(f"data.test_share must be from 0 to below 1, not {self.test_share}")
        if any(value is not None and value < 1 for value in (self.mask_rate, self.mask_hop)):
            raise BirdsegError("data.mask_rate and data.mask_hop must be above 0")
