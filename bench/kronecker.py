"""The graph of `yoke bfs --generate kron:SCALE`, edge for edge, so that a peer can search the same one.

src/io/graph/generator.h defines it. If the two drift apart, the peer's depths stop agreeing with yoke's.
"""

from __future__ import annotations

from typing import Any

import numpy as np

EDGE_FACTOR = 16
BLOCK_EDGES = 1 << 14  # stays in the cache


def splitmix64(state: int, indices: Any) -> Any:
    bits = np.uint64(state) + (indices + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def edge_block(scale: int, state: int, indices: Any) -> Any:
    a, ab, abc = (np.uint32(int(share * 2**32)) for share in (0.57, 0.76, 0.95))
    ends: Any = np.zeros((2, len(indices)), np.uint32)
    for level in range(scale):
        if level % 2 == 0:
            pair = splitmix64(state, np.uint64(16) * indices + np.uint64(level // 2))
        draws = (pair >> np.uint64(32 * (level % 2))).astype(np.uint32)
        ends <<= np.uint32(1)
        ends[0] |= draws >= ab
        ends[1] |= (draws >= a) ^ (draws >= ab) ^ (draws >= abc)
    for turn in range(4):
        ends += np.uint32((state >> 10 * turn) & 0xFFFFFFFF)
        ends = (ends * np.uint32(0x9E3779B1)) & np.uint32((1 << scale) - 1)
        ends ^= ends >> np.uint32(scale // 2 + 1)
    return ends


def kronecker_edges(scale: int, seed: int) -> Any:
    """The tails in one row and the heads in another, with loops and repeats."""
    state = int(splitmix64(seed, np.zeros(1, np.uint64))[0])
    count = EDGE_FACTOR << scale
    blocks: Any = (
        np.arange(i, min(i + BLOCK_EDGES, count), dtype=np.uint64) for i in range(0, count, BLOCK_EDGES)
    )
    return np.concatenate([edge_block(scale, state, indices) for indices in blocks], axis=1).astype(np.int32)
