"""Every rule. A file of rules registers them when it is imported."""

from passbench.engine.frontends.torch.rewrites import (  # noqa: F401
    assertions,
    bessel_functions,
    complex_functions,
    complex_numbers,
    convolutions,
    divisions,
    elementwise,
    empty_tensors,
    float_bits,
    half_precision,
    histograms,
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
    scans,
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
