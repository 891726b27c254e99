"""A matrix product that, unlike BLAS's, rounds alike on every processor and thread count."""

import numpy as np

from texseg._core.compiled import kernel


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return left @ right in float32. `right` may be planes, (n, H, W); long rows are fastest."""
    columns = np.ascontiguousarray(right, np.float32).reshape(len(right), -1)
    # Zeros fill `left` up to whole blocks of 2 × 4, so the kernel needs no ragged ends.
    rows, inner = left.shape
    blocks = np.zeros((rows + rows % 2, inner + -inner % 4), np.float32)
    blocks[:rows, :inner] = left
    out = np.zeros((len(blocks), columns.shape[1]), np.float32)
    add_products(blocks, columns, out)
    return out[:rows].reshape(rows, *right.shape[1:])


@kernel
def add_products(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    last, width = len(right) - 1, right.shape[1]
    for start in range(0, width, 512):  # a strip of columns stays in the processor's cache
        for i in range(0, len(left), 2):
            for k in range(0, left.shape[1], 4):
                a, b, c, d = left[i, k], left[i, k + 1], left[i, k + 2], left[i, k + 3]
                e, f = left[i + 1, k], left[i + 1, k + 1]
                g, h = left[i + 1, k + 2], left[i + 1, k + 3]
                k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
                for x in range(np.uint64(start), np.uint64(min(start + 512, width))):
                    p, q, r, s = right[k, x], right[k1, x], right[k2, x], right[k3, x]
                    out[i, x] += (a * p + b * q) + (c * r + d * s)
                    out[i + 1, x] += (e * p + f * q) + (g * r + h * s)
