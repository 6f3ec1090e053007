"""What each idea is worth: the recipe with one thing changed, on fold 1 with fold 0 shut."""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from birdseg.annotations import UNKNOWN
from birdseg.errors import plain_messages
from birdseg.evaluation.summary import TITLES, cell
from birdseg.models.model import Model
from birdseg.models.model_file import load_model
from birdseg.models.network import NetworkSegmenter
from birdseg.prediction.inputs import find_inputs
from birdseg.reproduction.study import Study, write_table
from birdseg.training.train import VALIDATED

MODEL = "segnet_fast"
TUNING = "experiment=nips4bplus", "data.test_fold=1", "data.skip_folds=[0]"
MEASURES = "macro_ap", "hamming_loss", "event_f1"
RETRAINED = {
    "no_decoys": ("Without decoys", "model.crops.decoys=0"),
    "recurrent": ("With a recurrent layer", "model.settings.recurrent=true"),
}


@plain_messages()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the nips4bplus folder")
    parser.add_argument("--foreign", type=Path, required=True, help="recordings of other species")
    parser.add_argument("--out", type=Path, default=Path("runs/ideas"))
    parser.add_argument("settings", nargs="*", help="more of train.py's arguments")
    options = parser.parse_args()

    def study(name: str, *changes: str) -> Study:
        arguments = *TUNING, f"data.root={options.data}", *options.settings
        return Study(arguments, {MODEL: changes}, options.out / name)

    def before_refit(each: Study) -> Model:
        each.trained(MODEL)
        return load_model(each.runs / MODEL / VALIDATED / "model.pt")

    usual = study("usual")
    model = before_refit(usual)
    segmenter = model.segmenter
    deaf = NetworkSegmenter(
        MODEL, segmenter.settings | {"context": 0}, segmenter.arrays, model.front_end
    )
    models = {
        "The recipe, before its refit": model,
        "After it": usual.trained(MODEL)[0],
        "Without attention": usual.retuned(replace(model, segmenter=deaf)),
        "Without calibration": usual.retuned(model, calibrate=False),
        "Without dividing regions": usual.retuned(model, second_voice=None),
        **{title: before_refit(study(name, change)) for name, (title, change) in RETRAINED.items()},
    }
    rows = [["Recipe", *(TITLES[key] for key in MEASURES), "Foreign syllables named"]]
    foreign = [item.source for item in find_inputs([options.foreign])]
    for title, each in models.items():
        metrics = usual.scorecard([each]).metrics()
        named = [s.species != UNKNOWN for path in foreign for s in each.segment(path).syllables]
        figures = (cell(key, metrics[key]) for key in MEASURES)
        rows.append([title, *figures, f"{fmean(named):.0%}"])
    write_table(options.out / "table_ideas", rows)


if __name__ == "__main__":
    main()
