"""Move borders pixel by pixel, without ever cutting a segment in two."""

import numpy as np
from numpy import int32, uint64

from texseg._core.compiled import helper, in_parallel, inline, kernel

STIFFNESS = 45  # squared colour error that one diagonal neighbour outweighs; others count twice
TILE_HEIGHT, TILE_WIDTH = 64, 256  # with its rim, a tile stays in the processor's cache
RIM = 4  # a sweep reaches one pixel, so with one for each sweep the tiles agree


def refined(labels: np.ndarray, pixels: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Enlarge labels from 1 to the size of `pixels`, which is theirs or twice it, and refine them.

    In four sweeps, a pixel may join the segment above, to the left, below and to the right.
    """
    result = np.empty(pixels.shape, int32)
    grid = -(-len(pixels) // TILE_HEIGHT), -(-pixels.shape[1] // TILE_WIDTH)
    arguments = grid, labels, pixels, np.append(int32(0), colours), result
    in_parallel(refine_tiles, grid[0] * grid[1], 2 + grid[0] * grid[1] // 128, *arguments)
    return result


@inline
def squared_distance(p: int32, q: int32) -> int32:
    first = int32((p & 1023) - (q & 1023))
    second = int32((p >> 10 & 1023) - (q >> 10 & 1023))
    third = int32((p >> 20) - (q >> 20))
    return int32(first * first + second * second + third * third)


@helper
def sweep(old: np.ndarray, new: np.ndarray, pixels: np.ndarray, ahead: int, side: int) -> None:
    """Let every pixel at once take the label at offset `ahead`. Rows: labels, their colours.

    A pixel may leave only if the one behind it is of its segment, and still joins up those beside
    it. The pixels behind cannot leave in the same sweep, so each segment stays connected.
    """
    edge = abs(ahead) + abs(side)
    labels, colours, new_labels, new_colours = old[0], old[1], new[0], new[1]
    forth, back = uint64(ahead), uint64(-ahead)
    left, right = uint64(side), uint64(-side)
    for i in range(uint64(edge), uint64(len(pixels) - edge)):
        own, rival = labels[i], labels[i + forth]
        own_colour, rival_colour = colours[i], colours[i + forth]
        at_left, at_right = labels[i + left], labels[i + right]
        back_left, back_right = labels[i + left + back], labels[i + right + back]
        forth_left, forth_right = labels[i + left + forth], labels[i + right + forth]
        free = (
            (labels[i + back] == own)
            & ((at_left != own) | (back_left == own))
            & ((at_right != own) | (back_right == own))
        )
        votes = int32(0)
        for neighbour in (at_left, at_right):
            votes = int32(votes + 2 * (int32(neighbour == rival) - int32(neighbour == own)))
        for neighbour in (back_left, back_right, forth_left, forth_right):
            votes = int32(votes + int32(neighbour == rival) - int32(neighbour == own))
        gain = int32(
            squared_distance(pixels[i], own_colour) - squared_distance(pixels[i], rival_colour)
        )
        moves = free & (min(own, rival) > 0) & (int32(gain + votes * STIFFNESS) > 0)
        new_labels[i] = rival if moves else own
        new_colours[i] = rival_colour if moves else own_colour


@inline
def any_label(labels: np.ndarray, first_row: int, last_row: int, first: int, last: int) -> bool:
    for y in range(uint64(first_row), uint64(last_row + 1)):
        found = int32(0)
        for x in range(uint64(first), uint64(last + 1)):
            found = int32(found | labels[y, x])
        if found:
            return True
    return False


@kernel
def refine_tiles(
    first: int,
    last: int,
    grid: tuple[int, int],
    labels: np.ndarray,
    pixels: np.ndarray,
    colours: np.ndarray,
    result: np.ndarray,
) -> None:
    height, width = pixels.shape
    shift = uint64(labels.size < pixels.size)
    stride = width // grid[1] + 1 + 2 * RIM
    size = (height // grid[0] + 1 + 2 * RIM) * stride
    state, spare = np.zeros((2, size), int32), np.zeros((2, size), int32)
    local, line = np.zeros(size, int32), np.empty((2, stride), int32)
    for tile in range(first, last):
        row, column = tile // grid[1], tile % grid[1]
        top, bottom = row * height // grid[0], (row + 1) * height // grid[0]
        left, right = column * width // grid[1], (column + 1) * width // grid[1]
        start, stop = uint64(max(left - RIM, 0)), uint64(min(right + RIM, width))
        if not any_label(
            labels, top >> shift, bottom - 1 >> shift, left >> shift, right - 1 >> shift
        ):
            for y in range(top, bottom):
                for x in range(uint64(left), uint64(right)):
                    result[uint64(y), x] = 0
            continue
        for i in range(size):
            state[0, i] = 0
        for y in range(max(top - RIM, 0), min(bottom + RIM, height)):
            if y == top - RIM or y & int32(shift) == 0:
                for x in range(stop - start):
                    label = labels[uint64(y) >> shift, (start + x) >> shift]
                    line[0, x], line[1, x] = label, colours[uint64(label)]
            at = uint64((y - top + RIM) * stride - left + RIM) + start
            for x in range(stop - start):
                pixel = pixels[uint64(y), start + x]
                state[0, at + x] = line[0, x] & ~(pixel >> 31)
                state[1, at + x], local[at + x] = line[1, x], pixel
        for sign in (-1, 1):
            sweep(state, spare, local, sign * stride, sign)
            sweep(spare, state, local, sign, stride)
        for y in range(top, bottom):
            at = uint64((y - top + RIM) * stride + RIM)
            for x in range(uint64(right - left)):
                result[uint64(y), uint64(left) + x] = state[0, at + x]
