"""A report's folder. Its pages come from templates, which escape every value."""

import shutil
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from birdseg.errors import BirdsegError
from birdseg.figures import save_png
from birdseg.output_names import REPORT_FOLDER

_MARK = "birdseg.css"


class Site:
    """Rebuilding removes what the last build wrote, and nothing that a user saved there."""

    def __init__(self, parent: Path, **shared: Any) -> None:
        self.root = parent / REPORT_FOLDER
        self.media = self.root / "media"
        if self.root.exists() and any(self.root.iterdir()) and not (self.root / _MARK).exists():
            raise BirdsegError(f"{self.root}: holds files that are not a report's; move it")
        self.root.mkdir(exist_ok=True)
        self._manifest = self.root / ".written"
        earlier = self._manifest.read_text("utf-8").split() if self._manifest.exists() else []
        self._earlier, self._written = set(earlier), set[str]()
        for path in Path(__file__).with_name("static").iterdir():
            shutil.copyfile(path, self.claim(path.name))
        self.media.mkdir(exist_ok=True)
        self._templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        self._templates.filters.update(
            clock=_clock, length_of_time=_length_of_time, count="{:,}".format
        )
        self.shared = shared

    def claim(self, name: str) -> Path:
        self._written.add(name)
        return self.root / name

    def page(self, name: str, template: str, **values: Any) -> None:
        text = self._templates.get_template(template).render(**self.shared, **values, page=name)
        self.claim(name).write_text(text, encoding="utf-8", errors="backslashreplace")

    def plot(self, name: str, figure: Figure) -> str:
        save_png(figure, self.claim(url := f"media/{name}.png"), dpi=150)
        return url

    def finish(self) -> Path:
        stale = self._earlier - self._written
        for path in [*self.root.iterdir(), *self.media.iterdir()]:
            if path.relative_to(self.root).as_posix() in stale:
                path.unlink()
        self._manifest.write_text("\n".join(sorted(self._written)), encoding="utf-8")
        return self.root / "index.html"


def _length_of_time(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def _clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )
