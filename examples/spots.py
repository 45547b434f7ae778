"""Two chemicals react and spread, in the Gray-Scott model. Draws spots.png.

python examples/spots.py [STEPS]
"""

import sys

import numpy as np

import yoke

MODEL = """
    start u = 1
    r = u*v*v
    u' = u + 0.16*laplace(u) - r + F*(1 - u)
    v' = v + 0.08*laplace(v) + r - (F + k)*v
    boundary: wrap
"""

# The feed rate grows from left to right, which turns spots into stripes and then into a maze.
feed = np.tile(np.linspace(0.025, 0.055, 768, dtype=np.float32), (256, 1))
drops = np.kron(np.random.default_rng(1).random((32, 96)) < 0.1, np.full((8, 8), 0.25, np.float32))

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
fields = yoke.evolve(MODEL, {"v": drops, "F": feed, "k": 0.062}, steps=steps)
yoke.Array(fields["v"]).draw("spots.png")
