"""Every rule. A file of rules registers them when it is imported."""

from passbench.engine.frontends.torch.rewrites import (  # noqa: F401
    assertions,
    bessel_functions,
    complex_numbers,
    elementwise,
    indexing,
    layouts,
    linear_algebra,
    polynomials,
    pooling,
    products,
    reductions,
    resizing,
    sampling,
    scattering,
    singular_values,
    sorting,
    special_functions,
    spectral,
    views,
)
from passbench.engine.frontends.torch.rewrites.rules import rules_for, rules_named

__all__ = ["rules_for", "rules_named"]
