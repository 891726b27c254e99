"""Texture regions and brush-stroke superpixels."""

from texseg import papers
from texseg._core.compiled import set_threads
from texseg.io import read_frames, read_image
from texseg.measure import paint, paint_svg, stroke_table, texture_table
from texseg.models import fit_textures
from texseg.regions import segment_textures
from texseg.strokes import segment_strokes

__version__ = "0.3.0"
__all__ = [
    "fit_textures",
    "paint",
    "paint_svg",
    "papers",
    "read_frames",
    "read_image",
    "segment_strokes",
    "segment_textures",
    "set_threads",
    "stroke_table",
    "texture_table",
]
