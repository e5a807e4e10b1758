"""The notes on a kernel's code."""

import pytest

from passbench.engine import Control, Recipe, build, open_model
from passbench.engine.kernels.assembly import notes_on
from passbench.engine.kernels.kernel_traces import trace_kernel
from passbench.engine.kernels.listing import kernel_named
from passbench.engine.kernels.stages import stages_of
from tests.reference import TWO_FUNCTIONS

NESTED = """kernel:
\tvmovaps\t%ymm3, 32(%rsp)
.Lclear:
\tvmovups\t%ymm0, (%rax)
\tjne\t.Lclear
.Louter:
\tvaddps\t%zmm0, %zmm1, %zmm2
\tvaddps\t%zmm0, %zmm1, %zmm2
.Linner:
\tvmovaps\t32(%rsp), %ymm3
\tvfmadd231ps\t%ymm3, %ymm1, %ymm2
\tjne\t.Linner
\tjb\t.Louter
\tmovq\t%rax, 8(%rsp)
\tretq
"""


def test_the_hot_loop_is_the_deepest_that_computes():
    notes = notes_on(NESTED)
    assert (notes.loop, notes.vector_bits, notes.spills) == (range(8, 12), 256, (1, 9))
    assert str(notes) == (
        "Hot loop, lines 9–12: 3 instructions, 1 of them arithmetic. 256-bit vectors. "
        "Spills and reloads: 2, 1 in the loop."
    )


SUMS_THEN_A_POLYNOMIAL = """kernel:
.Lsums:
\tvbroadcastss\t(%rax), %ymm0
\tvfmadd231ps\t(%rbx), %ymm0, %ymm1
\tjne\t.Lsums
.Lrows:
.Lepilogue:
\tvmovups\t(%rcx), %ymm2
\tvmovaps\t%ymm5, %ymm3
\tvfmadd213ps\t%ymm6, %ymm2, %ymm3
\tvfmadd213ps\t%ymm7, %ymm2, %ymm3
\tvmovups\t%ymm3, (%rcx)
\tjne\t.Lepilogue
\tjne\t.Lrows
"""


def test_the_sums_of_products_are_hotter_than_a_deeper_and_longer_epilogue():
    assert notes_on(SUMS_THEN_A_POLYNOMIAL).loop == range(1, 5)


def test_one_element_in_a_vector_register_is_scalar_code():
    notes = notes_on("\tvfmadd231ss\t%xmm1, %xmm2, %xmm0\n\tretq\n")
    assert not notes.loop and "Scalar code. No spills." in str(notes)


@pytest.mark.parametrize(
    ("target", "arch", "bits"),
    [("cpu", "x86-64-v3", 256), ("cpu", "aarch64", 128), ("cuda", "", None), ("hip", "", None)],
)
def test_real_code_has_its_products_in_the_hot_loop(target, arch, bits):
    trace = build(open_model(TWO_FUNCTIONS), Recipe(target, arch, stock=True))
    kernel = kernel_named(trace, "matmul_128")
    traced = trace_kernel(kernel, trace.pipeline.flags, trace.recipe, Control())
    code = stages_of(kernel, traced)[-1]
    lines = code.text.read_text().splitlines()
    assert code.notes.loop, code.notes
    assert any("fm" in lines[n] for n in code.notes.loop)
    assert code.notes.arithmetic and code.notes.vector_bits == bits
    assert target != "cuda" or "Spills cannot be read" in str(code.notes)
    assert "iree_hal_executable_library_query" not in code.text.read_text()


@pytest.mark.parametrize(
    ("instruction", "bits"),
    [
        ("vpdpwssd\t%zmm1, %zmm2, %zmm0", 512),
        ("vpdpbusd\t(%rax), %ymm2, %ymm0", 256),
        ("vpmaxsd\t%xmm1, %xmm2, %xmm0", 128),
        ("sdot\tv0.4s, v1.16b, v2.4b[0]", 128),
        ("usmmla\tv0.4s, v1.16b, v2.16b", 128),
        ("mla\tv0.4s, v1.4s, v2.4s", 128),
        ("add\tv0.4s, v1.4s, v0.4s", 128),
        ("vmaxsd\t%xmm1, %xmm2, %xmm0", 0),
        ("fmadd\ts0, s1, s2, s0", 0),
        ("add\tx0, x0, #1", None),
        ("fmov\ts0, w8", None),
    ],
)
def test_integers_in_vectors_are_not_scalar_code(instruction, bits):
    assert notes_on(f"\t{instruction}\n").vector_bits == bits
