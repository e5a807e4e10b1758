"""Every rule. A file of rules registers them when it is imported."""

from passbench.engine.frontends.torch.rewrites import (  # noqa: F401
    assertions,
    bessel_functions,
    complex_functions,
    complex_numbers,
    convolutions,
    elementwise,
    empty_tensors,
    half_precision,
    indexing,
    layouts,
    linear_algebra,
    polynomials,
    pooling,
    powers,
    products,
    quantization,
    reductions,
    resizing,
    sampling,
    scattering,
    singular_values,
    small_integers,
    sorting,
    special_functions,
    spectral,
    views,
)
from passbench.engine.frontends.torch.rewrites.rules import rules_for, rules_named

__all__ = ["rules_for", "rules_named"]
