"""Rebuild the papers' tables as Markdown and CSV. docs/baselines.md says how to read them."""

import argparse
from pathlib import Path

from birdseg.errors import plain_messages
from birdseg.reproduction.segmentation import SegmentationTables
from birdseg.reproduction.species import mlr_on_hja_tables, table_2
from birdseg.reproduction.study import Study

TABLES = "1", "2", "5.1", "5.2", "5.3", "hja-mlr", "shs-limits"
# NIPS4Bplus's birds sing above the papers' 8 kHz, so every method gets segnet_fast's band.
WIDE_BAND = "spectrogram.sample_rate=24000", "spectrogram.hop=192"
AS_IN_THE_PAPER = "trainer.refit_share=0", "model.thresholds.calibrate=false"
OPTIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "hja_masks": {"segnet": ("trainer.max_steps=400", "trainer.validations=1", *AS_IN_THE_PAPER)},
    "nips4bplus": {
        "segnet": ("trainer.max_steps=500", "trainer.validations=0", *WIDE_BAND, *AS_IN_THE_PAPER),
        "mlr": WIDE_BAND,
    },
}


@plain_messages()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--data", type=Path, required=True, help="holds a folder for each data set")
    parser.add_argument("--out", type=Path, default=Path("runs/tables"))
    options = parser.parse_args()
    out, data = options.out, options.data
    out.mkdir(parents=True, exist_ok=True)

    def study(experiment: str, folder: str) -> Study:
        arguments = f"experiment={experiment}", f"data.root={data / folder}"
        return Study(arguments, OPTIONS[experiment], out / experiment)

    masks = SegmentationTables(study("hja_masks", "hja-masks"), out)
    builders = {
        "1": masks.table_1,
        "2": lambda: table_2(study("nips4bplus", "nips4bplus"), out),
        "5.1": masks.table_5_1,
        "5.2": masks.table_5_2,
        "5.3": masks.table_5_3,
        "shs-limits": masks.shs_limits,
        "hja-mlr": lambda: mlr_on_hja_tables(data / "hja-miml", out),
    }
    for table in options.tables:
        builders[table]()
    print(f"\nThe tables are in {out}")


if __name__ == "__main__":
    main()
