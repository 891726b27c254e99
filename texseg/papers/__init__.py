"""The two methods as published, weaknesses included, and the steps inside them."""

from texseg._core.tones import cielab
from texseg.papers.directional import Constants, Run, directional_kmeans, directional_run
from texseg.papers.directional.equations import shape_factor
from texseg.papers.directional.kernels import direction_bins
from texseg.papers.gmrf import (
    VALUES_PER_WINDOW,
    gmrf_features,
    gmrf_kmeans,
    operation_counts,
    speed_up,
)
from texseg.papers.variance import (
    bartlett,
    chosen_centres,
    critical_value,
    distance,
    nearest_centre,
    search_k,
    variance_kmeans,
    window_variances,
)

__all__ = [
    "VALUES_PER_WINDOW",
    "Constants",
    "Run",
    "bartlett",
    "chosen_centres",
    "cielab",
    "critical_value",
    "direction_bins",
    "directional_kmeans",
    "directional_run",
    "distance",
    "gmrf_features",
    "gmrf_kmeans",
    "nearest_centre",
    "operation_counts",
    "search_k",
    "shape_factor",
    "speed_up",
    "variance_kmeans",
    "window_variances",
]
