"""Operation counts and storage of the variance paper's §IV. Counts are in additions."""

from texseg._core.checks import check_count

VALUES_PER_WINDOW = {"variance": 1, "gmrf": 12}


def cost(additions: int, multiplications: int, divisions: int) -> int:
    """Count a multiplication as 5 additions and a division as 6."""
    return additions + 5 * multiplications + 6 * divisions


def operation_counts(
    size: int, window: int, textures: int, iterations: int
) -> dict[str, dict[str, float]]:
    """Return the rows of Table 1, without GMRF's matrix inversions.

    Parameters
    ----------
    size, window, textures, iterations : int
        The image's side, and the paper's M, K and I.

    Returns
    -------
    dict
        For "variance" and "gmrf", the additions of "features", "normalisation" and "K-means".
    """
    window = check_count("window", window, 2, check_count("size", size, 2))
    m2, w = window**2, (size // window) ** 2
    wk, i = w * check_count("textures", textures), check_count("iterations", iterations)
    return {
        "variance": {
            "features": w * cost(m2, m2, 1),
            "normalisation": 0,
            "K-means": i * (cost(3, 0, 4) + wk * cost(3, 2, 1)),
        },
        "gmrf": {
            "features": w * cost(232 * m2 + 100, 211 * m2 + 100, 2),
            "normalisation": w * cost(12, 0, 12),
            "K-means": i * (cost(14, 0, 15) + wk * cost(19, 10, 0)),
        },
    }


def speed_up(
    size: int, window: int, textures: int, iterations: int, *, misprint: bool = False
) -> float:
    """Return GMRF's operation count over the variance method's.

    Parameters
    ----------
    size, window, textures, iterations
        As in `operation_counts`.
    misprint : bool
        Follow the formula below Table 1, which has 55WK for the table's 19WK.

    Returns
    -------
    float
    """
    counts = operation_counts(size, window, textures, iterations)
    extra = (55 - 19) * (size // window) ** 2 * textures * iterations if misprint else 0
    return sum(counts["gmrf"].values()) / (sum(counts["variance"].values()) + extra)
