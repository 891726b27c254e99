"""Texture regions and brush-stroke superpixels."""

from texseg import papers
from texseg.compiled import set_threads
from texseg.reading import read_image
from texseg.segments import paint, stroke_table
from texseg.strokes import segment_strokes
from texseg.svg import paint_svg
from texseg.textures import segment_textures

__all__ = [
    "paint",
    "paint_svg",
    "papers",
    "read_image",
    "segment_strokes",
    "segment_textures",
    "set_threads",
    "stroke_table",
]
