"""`birdseg inspect`: what training would read from a folder."""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from birdseg.annotations.sheet import Entry
from birdseg.data.catalogue import load_dataset
from birdseg.data.dataset import Dataset
from birdseg.data.folder.loading import as_dataset, public_layout, split_statements
from birdseg.data.folder.problems import Problems
from birdseg.data.folder.settings import FolderSettings
from birdseg.data.folder.survey import Survey, survey_folder
from birdseg.hydra_programs import composed
from birdseg.settings import checked
from birdseg.spectrogram import FrontEnd
from birdseg.text_tables import markdown_table

KINDS = "box", "interval", "point", "tag", "mask", "syllable"


def inspect(folder: Path, overrides: Sequence[str], as_json: bool, draw: Path | None) -> int:
    """Returns the exit status: 1 if a problem would stop training."""
    name = public_layout(str(folder)) or "folder"
    cfg = composed([f"data={name}", f"data.root={folder}", *overrides])
    with redirect_stdout(sys.stderr):
        survey, dataset = _survey(cfg) if cfg.data.name == "folder" else _public_survey(cfg)
    report = _report(survey)
    print(json.dumps(report, indent=2) if as_json else _text(report, survey.problems))
    if draw and dataset:
        from birdseg.evaluation.target_pictures import draw_targets  # slow to import

        front_end = checked(FrontEnd, cfg.spectrogram, "spectrogram.")
        count = draw_targets(survey.recordings, dataset.classes, front_end, draw)
        print(f"Drew {count} recordings in {draw}", file=sys.stderr)
    return int(any(problem.stops_training for problem in survey.problems))


def _survey(cfg: DictConfig) -> tuple[Survey, Dataset | None]:
    settings = checked(FolderSettings, cfg.data, "data.", but=("name", "classes"))
    survey = survey_folder(settings)
    if not survey.recordings:
        survey.statements.append("No recording has annotations, so there is nothing to train on.")
        return survey, None
    dataset = as_dataset(survey, settings)
    survey.statements += split_statements(survey, dataset)
    return survey, dataset


def _public_survey(cfg: DictConfig) -> tuple[Survey, Dataset]:
    dataset = load_dataset(cfg.data)
    survey = Survey(dataset.recordings, statements=[f"Read as data={cfg.data.name}."])
    for recording in survey.recordings:
        for e in recording.events or ():
            entry = Entry(0, e.label, None, (e.start_s, e.end_s), (e.low_hz, e.high_hz))
            survey.counts[e.label, entry.kind] += 1
        survey.counts.update((label, "tag") for label in recording.tags or ())
        if recording.mask:
            survey.counts.update((label, "mask") for label in recording.mask.painted_labels())
    return survey, dataset


def _report(survey: Survey) -> dict[str, Any]:
    by_label: dict[str, Counter[str]] = defaultdict(Counter)
    for (label, kind), count in sorted(survey.counts.items()):
        by_label[label][kind] = count
    annotated_s = sum(recording.duration_s for recording in survey.recordings)
    return {
        "recordings": len(survey.recordings) + len(survey.unannotated),
        "hours": (annotated_s + sum(survey.unannotated.values())) / 3600,
        "annotated_recordings": len(survey.recordings),
        "annotated_hours": annotated_s / 3600,
        "unannotated": list(survey.unannotated),
        "annotations": survey.counts.total(),
        "labels": {label: kinds.total() for label, kinds in by_label.items()},
        "kinds": sum(by_label.values(), Counter[str]()),
        "labels_by_kind": by_label,
        "files": [
            {
                "file": str(path),
                "format": sheet.format,
                "label_column": sheet.label_column,
                "annotations": len(sheet.entries),
            }
            for path, sheet in survey.sheets.items()
        ],
        "statements": survey.statements,
        "problems": [asdict(problem) | {"text": str(problem)} for problem in survey.problems],
    }


def _text(report: dict[str, Any], problems: Problems) -> str:
    parts = [
        f"{report['recordings']} recordings, {report['hours']:.2f} hours. "
        f"{report['annotated_recordings']} are annotated ({report['annotated_hours']:.2f} hours), "
        f"with {report['annotations']} annotations."
    ]
    if formats := Counter((f["format"], f["label_column"]) for f in report["files"]):
        rows = [[name, column or "-", str(count)] for (name, column), count in formats.items()]
        parts.append(markdown_table([["Format", "Label column", "Files"], *rows]))
    if kinds := [kind for kind in KINDS if kind in report["kinds"]]:
        counts = report["labels_by_kind"].items()
        rows = [[label, *(str(by_kind[kind]) for kind in kinds)] for label, by_kind in counts]
        parts.append(markdown_table([["Label", *map(str.capitalize, kinds)], *rows]))
    parts.append("\n".join(report["statements"]))
    parts.append("\n".join([f"Problems: {len(problems)}", *problems.lines(per_file=10)]))
    return "\n\n".join(parts)
