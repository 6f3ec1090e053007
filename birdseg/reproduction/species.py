"""Species lists: the paper's table 2, and MLR on the HJA feature tables."""

from pathlib import Path

from birdseg.baselines.hja_tables import cross_validated_hamming_loss, read_bags
from birdseg.evaluation.summary import cell
from birdseg.reproduction import published
from birdseg.reproduction.study import Study, with_thresholds, write_table

HJA_FOLDS = 10


def table_2(study: Study, out: Path) -> None:
    mlr = study.trained("mlr")
    methods = {
        "segnet": study.trained("segnet"),
        "segnet_fast": study.trained("segnet_fast"),
        "MLR": with_thresholds(mlr, species=0),
        "MLR, with a threshold from validation": mlr,
    }
    rows = [["Method", "Hamming loss", "Macro AP", "Macro AUC", "Published Hamming loss"]]
    for name, method in methods.items():
        metrics = study.scorecard(method).metrics()
        figures = [cell(key, metrics.get(key)) for key in ("hamming_loss", "macro_ap", "macro_auc")]
        rows.append([name, *figures, cell("hamming", published.TABLE_2.get(name))])
    rows.append(["Predict nothing", cell("hamming", metrics["hamming_loss_of_nothing"]), *"---"])
    write_table(out / "table_2", rows)


def mlr_on_hja_tables(folder: Path, out: Path) -> None:
    bags, species = read_bags(folder)
    skipped = sum(not bag.usable for bag in bags)
    print(f"{len(bags)} recordings. Training skips {skipped}, with more species than segments.")
    loss = cross_validated_hamming_loss(bags, species, HJA_FOLDS)
    nothing = sum(len(bag.labels) for bag in bags) / (len(bags) * species)
    rows = [
        ["Method", "Hamming loss", "Published Hamming loss"],
        ["MLR", cell("hamming", loss), cell("hamming", published.TABLE_2["MLR"])],
        ["Predict nothing", cell("hamming", nothing), "-"],
    ]
    write_table(out / "table_hja_mlr", rows)
