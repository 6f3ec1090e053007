"""How near do boxes come to painted masks? Three networks, cross-validated on the HJA masks."""

import argparse
import csv
import shutil
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from birdseg.errors import plain_messages
from birdseg.evaluation.summary import TITLES, cell
from birdseg.reproduction.study import Study, write_table

MODEL = "segnet_fast"
MEASURES = "iou", "tpr", "fpr", "mapping_score"
AS_THE_MASKS_ARE_SPLIT = "data.group=recording", "data.folds=3", "data.validation_share=0.2"


@plain_messages()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the hja-masks folder")
    parser.add_argument("--out", type=Path, default=Path("runs/boxes"))
    parser.add_argument("settings", nargs="*", help="more of train.py's arguments")
    options = parser.parse_args()
    out = options.out

    def study(name: str, root: Path, *data: str) -> Study:
        arguments = "experiment=hja_masks", *data, f"data.root={root}", *options.settings
        return Study(arguments, {}, out / "runs" / name)

    masks = study("masks", options.data)
    write_boxes(masks, out / "boxes", out / "filled")
    folder = "data=folder", "data.coverage=all_birds", *AS_THE_MASKS_ARE_SPLIT
    studies = {
        "Painted masks": masks,
        "Boxes, refined to their sound": study("boxes", out / "boxes", *folder),
        "Boxes, filled": study("filled", out / "filled"),
    }
    rows = [["Trained on", *(TITLES[key] for key in MEASURES)]]
    for title, each in studies.items():
        metrics = masks.scorecard(each.trained(MODEL)).metrics()
        rows.append([title, *(cell(key, metrics[key]) for key in MEASURES)])
    write_table(out / "table_boxes", rows)


def write_boxes(masks: Study, boxes: Path, filled: Path) -> None:
    """The box around each painted component: in a table, and filled in as a mask."""
    for folder in boxes, filled / "audio", filled / "masks":
        folder.mkdir(parents=True, exist_ok=True)
    with (boxes / "boxes.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", "start_s", "end_s", "low_hz", "high_hz"])
        for recording in masks.dataset.recordings:
            assert recording.mask and isinstance(recording.source, Path)
            grid, picture = recording.mask.grid, np.zeros(recording.mask.pixels.shape, np.uint8)
            for rows, frames in ndimage.find_objects(ndimage.label(recording.mask.pixels)[0]):
                picture[rows, frames] = 255
                span_s = grid.edge_s(frames.start), grid.edge_s(frames.stop)
                band_hz = grid.edge_hz(rows.start), grid.edge_hz(rows.stop)
                table.writerow([recording.name, *span_s, *band_hz])
            Image.fromarray(picture).save(filled / "masks" / f"{recording.name}.bmp")
            for folder in boxes, filled / "audio":
                shutil.copyfile(recording.source, folder / recording.source.name)


if __name__ == "__main__":
    main()
