"""Matplotlib's figures as pixels."""

from pathlib import Path

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image


def drawn(figure: Figure, dpi: int) -> Image.Image:
    """Drawn once. savefig draws a figure with a layout twice."""
    figure.set_dpi(dpi)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    return Image.frombytes("RGBA", size, pixels).convert("RGB")


def save_png(figure: Figure, path: Path, dpi: int) -> None:
    drawn(figure, dpi).save(path, compress_level=1)  # noise hardly compresses, however slowly
