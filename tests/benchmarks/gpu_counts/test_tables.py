from dataclasses import replace

from tests.benchmarks.gpu_counts.figures import CallCounts, KernelCounts
from tests.benchmarks.gpu_counts.tables import table_of_calls

LARGE = KernelCounts(
    name="large",
    is_product=True,
    launches=2,
    workgroups=100,
    loaded_bytes=10e6,
    multiplications=300,
    multiply_add_share=0.8,
    spills=0,
    seconds=6,
    filling_seconds=6,
    depends_on_data=False,
)
SMALL = replace(LARGE, multiplications=100, multiply_add_share=0.4, seconds=2, filling_seconds=0)
NORM = replace(SMALL, is_product=False, multiply_add_share=None, spills=3)


def test_a_row_sums_up_the_kernels_beside_stock():
    ours = CallCounts((LARGE, SMALL, NORM), transfers=1)
    naive = replace(LARGE, loaded_bytes=250e6, multiply_add_share=0.0, spills=None)
    stock = CallCounts((naive,), transfers=12)
    row = table_of_calls([("Model", "sm_80", ours, stock)]).splitlines()[-1]
    assert row.strip("| ").split(" | ") == [
        "Model",
        "`sm_80`",
        "20 MB (250 MB): 1/12.5",
        "7 (14): 0.50x",
        "3 (–)",
        "70% (0%)",
        "40% (0%)",
        "60%",
    ]
