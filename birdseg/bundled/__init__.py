"""The model that comes with birdseg. docs/model-card.md describes it."""

from pathlib import Path

NAME = "bundled"  # stands for it wherever a model file is asked for
PATH = Path(__file__).with_name("model.pt")
# Its species as today's checklists call them.
SYNONYMS = {
    "Curruca cantillans": "Sylvia cantillans",
    "Curruca iberiae": "Sylvia cantillans",
    "Curruca melanocephala": "Sylvia melanocephala",
    "Curruca undata": "Sylvia undata",
    "Regulus ignicapilla": "Regulus ignicapillus",
}


def model_path(given: Path) -> Path:
    return PATH if str(given) == NAME and not given.is_file() else given.expanduser()
