"""Texture regions and brush-stroke superpixels."""

from texseg.compiled import set_threads

__all__ = ["set_threads"]
