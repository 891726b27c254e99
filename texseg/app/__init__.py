"""The workbench, the sketchpad and the batch, for Jupyter. They need the `notebooks` extra."""

from texseg.app.batch import run_batch
from texseg.app.sketchpad import Sketchpad
from texseg.app.workbench import Workbench

__all__ = ["Sketchpad", "Workbench", "run_batch"]
