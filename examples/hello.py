"""The README's example: a formula, a product and a solve."""

import numpy as np
import quadriga as qd

a = qd.asarray(np.random.default_rng(1).normal(size=(500, 500)))
t = qd.linspace(0, 1, 500)
x = qd.exp(t) * t + 1  # one fused pass
solved = np.asarray(qd.linalg.solve(a, a @ x))
assert np.allclose(solved, np.asarray(x), rtol=1e-9, atol=0)
