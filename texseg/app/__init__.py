"""The workbench, the sketchpad and the batch. They need the `notebooks` extra."""
