"""Texture regions and brush-stroke superpixels."""

from texseg import papers
from texseg._core.compiled import set_threads
from texseg.io.reading import read_image
from texseg.io.svg import paint_svg
from texseg.measure import paint, stroke_table
from texseg.strokes import segment_strokes
from texseg.textures import segment_textures
from texseg.textures.model import fit_textures
from texseg.textures.table import texture_table

__version__ = "0.2.0"
__all__ = [
    "fit_textures",
    "paint",
    "paint_svg",
    "papers",
    "read_image",
    "segment_strokes",
    "segment_textures",
    "set_threads",
    "stroke_table",
    "texture_table",
]
