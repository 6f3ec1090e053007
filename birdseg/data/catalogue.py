"""The data sets that `data=` can name."""

from collections.abc import Callable

from omegaconf import DictConfig, ListConfig

from birdseg.data import bundled, hja_masks, mlsp, nips4bplus, synthetic
from birdseg.data.dataset import Dataset
from birdseg.data.folder.loading import load as load_folder
from birdseg.data.folder.settings import FolderSettings
from birdseg.errors import BirdsegError
from birdseg.settings import checked, one_of

LOADERS: dict[str, Callable[..., Dataset | FolderSettings]] = {
    "folder": FolderSettings,
    "synthetic": synthetic.load,
    "nips4bplus": nips4bplus.load,
    "hja_masks": hja_masks.load,
    "mlsp": mlsp.load,
    "bundled": bundled.load,
}


def load_dataset(node: DictConfig) -> Dataset:
    if node.classes is not None and not (isinstance(node.classes, ListConfig) and node.classes):
        raise BirdsegError(
            "data.classes must be a list, as in 'data.classes=[Parus major,Pica pica]'"
        )
    loaded = checked(one_of(LOADERS, node.name, "data.name"), node, "data.", ("name", "classes"))
    dataset = load_folder(loaded) if isinstance(loaded, FolderSettings) else loaded
    return dataset if node.classes is None else dataset.keeping(list(map(str, node.classes)))
