"""The metrics as tables."""

from typing import Any

from birdseg.evaluation.segments import MATCH_THRESHOLDS
from birdseg.text_tables import markdown_table

TITLES = {
    "tpr": "Pixel TPR",
    "fpr": "Pixel FPR",
    "iou": "Pixel IoU",
    "tpr_at_fpr_0.02": "TPR at an FPR of 0.02",
    "mean_species_iou": "Mean pixel IoU per species",
    "mapping_score": "Segment mapping score",
    **{
        f"segment_{kind}_{threshold}": f"Segment {kind} at {threshold}"
        for threshold in MATCH_THRESHOLDS
        for kind in ("precision", "recall")
    },
    "hamming_loss": "Hamming loss",
    "hamming_loss_of_nothing": "Hamming loss of predicting nothing",
    "macro_ap": "Macro AP",
    "macro_auc": "Macro AUC",
    "event_precision": "Event precision",
    "event_recall": "Event recall",
    "event_f1": "Event F1",
    "any_bird_event_precision": "Event precision, species aside",
    "any_bird_event_recall": "Event recall, species aside",
    "any_bird_event_f1": "Event F1, species aside",
    "name_precision": "Named syllables that are right",
    "mean_confidence": "Their mean confidence",
    "bird_free_s": "Seconds of bird-free recordings",
    "false_syllables_per_hour": "Syllables per hour in those",
    "false_names_per_hour": "Of them with a species, per hour",
}
SPECIES_TITLES = {
    "recordings": "Recordings",
    "precision": "Precision",
    "recall": "Recall",
    "ap": "AP",
    "auc": "AUC",
    "iou": "Pixel IoU",
    "event_f1": "Event F1",
}


def summary(metrics: dict[str, Any]) -> str:
    return "\n\n".join(map(markdown_table, summary_tables(metrics)))


def summary_tables(metrics: dict[str, Any]) -> list[list[list[str]]]:
    """The species first, so that the overall figures end up in view."""
    species, bounds = metrics["species"], metrics["intervals"]
    keys = [key for key in SPECIES_TITLES if any(key in row for row in species.values())]
    per_species = [
        ["Species", *(SPECIES_TITLES[key] for key in keys)],
        *([name, *(cell(key, row.get(key)) for key in keys)] for name, row in species.items()),
    ]
    overall = [
        ["Measure", "Value", "95% interval"],
        *(
            [title, cell(key, metrics[key]), " to ".join(cell(key, b) for b in bounds.get(key, ()))]
            for key, title in TITLES.items()
            if key in metrics
        ),
    ]
    return [per_species, overall] if keys else [overall]


def cell(key: str, value: float | None) -> str:
    if value is None or isinstance(value, int):
        return "-" if value is None else str(value)
    if key.endswith(("_s", "_per_hour")):
        return f"{value:.0f}"
    if key.startswith("hamming"):
        return f"{value:.2%}"
    return f"{value:.4f}" if key == "fpr" else f"{value:.3f}"
