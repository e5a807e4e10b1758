"""Small kernels in LLVM IR, whose counts can be worked out by hand."""

import pytest

from tests.benchmarks.gpu_counts.llvm_text import Uncountable, kernels_in
from tests.benchmarks.gpu_counts.threads import Kernel

GLOBAL = "ptr addrspace(1)"


def work_of(body, grid=(1, 1, 1), size=(8, 1, 1), n=0, integer=0, **options):
    """The body has the buffers %0 and %generic, the constant %n, %thread and %group."""
    module = f"""
define ptx_kernel void @k({GLOBAL} captures(none) %0, ptr %generic, i32 range(i32 0, 9) %n) #0 {{
  %thread = tail call range(i32 0, 8) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %group = tail call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
{body}
  ret void
}}"""
    return Kernel(kernels_in(module)["k"], integer).work(grid, size, (n,), **options)


def loading_if(condition):
    """Each thread for which %holds loads a byte."""
    return f"""
  {condition}
  br i1 %holds, label %loads, label %end
loads:
  %byte = load i8, {GLOBAL} %0, align 1
  br label %end
end:"""


def test_threads_leave_a_loop_at_different_rounds():
    """Thread t goes round t + 1 times, and three threads end with a count under 4."""
    loop = f"""
  br label %loop
loop:
  %i = phi i32 [ 0, %1 ], [ %next, %loop ]
  %x = load <2 x float>, {GLOBAL} %0, align 8, !tbaa !3
  %y = tail call <2 x float> @llvm.fma.v2f32(<2 x float> %x, <2 x float> %x, <2 x float> %x)
  %next = add nuw nsw i32 %i, 1
  %again = icmp samesign ult i32 %i, %thread
  br i1 %again, label %loop, label %after, !llvm.loop !4
after:"""
    work = work_of(loop + loading_if("%holds = icmp ult i32 %next, 4"), grid=(5, 2, 1))
    assert work.loaded_bytes == 10 * (36 * 8 + 3)
    assert work.multiplications == 10 * 36 * 2
    assert work.hottest_block == 2 and not work.depends_on_data


@pytest.mark.parametrize(
    ("instruction", "test", "threads"),
    [
        ("sub i32 %thread, 3", "slt i32 %x, 0", 3),
        ("sub i32 %thread, 3", "ult i32 %x, 2", 2),
        ("mul i32 %thread, 1073741824", "eq i32 %x, 0", 2),
        ("sdiv i32 %centred, 3", "eq i32 %x, 0", 5),
        ("srem i32 %centred, 3", "eq i32 %x, -1", 2),
        ("ashr i32 %centred, 1", "eq i32 %x, -2", 2),
        ("lshr i32 %centred, 31", "eq i32 %x, 1", 4),
        ("sext i32 %centred to i64", "sgt i64 %x, -2", 5),
        ("zext i32 %centred to i64", "sgt i64 %x, 2", 5),
        ("trunc i32 %thread to i2", "eq i2 %x, -1", 2),
        ("tail call i32 @llvm.smax.i32(i32 %centred, i32 -2)", "eq i32 %x, -2", 3),
        ("tail call i32 @llvm.umin.i32(i32 %centred, i32 2)", "eq i32 %x, 2", 6),
        ("tail call i32 @llvm.usub.sat.i32(i32 %thread, i32 2)", "eq i32 %x, 0", 3),
        ("select i1 false, i32 %thread, i32 %centred", "sge i32 %x, 1", 3),
    ],
)
def test_integers_wrap_and_have_signs_as_in_llvm(instruction, test, threads):
    """%centred goes from -4 to 3."""
    lines = f"%centred = add i32 %thread, -4\n  %x = {instruction}\n  %holds = icmp {test}"
    assert work_of(loading_if(lines)).loaded_bytes == threads


def test_a_masked_load_counts_only_its_lanes_that_are_on():
    body = f"""
  %first = shl i32 %thread, 2
  %one = insertelement <4 x i32> poison, i32 %first, i64 0
  %all = shufflevector <4 x i32> %one, <4 x i32> poison, <4 x i32> zeroinitializer
  %places = or disjoint <4 x i32> %all, <i32 0, i32 1, i32 2, i32 3>
  %mask = icmp ult <4 x i32> %places, splat (i32 13)
  %x = call <4 x half> @llvm.masked.load.v4f16.p1({GLOBAL} %0, <4 x i1> %mask, <4 x half> poison)"""
    assert work_of(body).loaded_bytes == 13 * 2


def test_only_global_memory_counts_even_behind_a_generic_pointer():
    body = """
  %stack = alloca [4 x float], align 4
  %slot = getelementptr i8, ptr %stack, i64 4
  %own = load double, ptr %slot, align 4
  %shared = load <4 x float>, ptr addrspace(3) @memory, align 4
  %cast = addrspacecast ptr addrspace(3) @memory to ptr
  %shared.too = load double, ptr %cast, align 4
  %element = getelementptr i8, ptr %generic, i64 4
  %global = load float, ptr %element, align 4"""
    assert work_of(body).loaded_bytes == 8 * 4


def test_amd_loads_nothing_past_the_end_of_a_buffer():
    body = f"""
  %all = call ptr addrspace(7) @llvm.amdgcn.make.buffer.rsrc.p7({GLOBAL} %0, i16 0, i32 %n, i32 0)
  %before = getelementptr i8, ptr addrspace(7) %all, i32 -4
  %own = getelementptr [4 x i8], ptr addrspace(7) %before, i32 %thread
  %x = load float, ptr addrspace(7) %own, align 4"""
    assert work_of(body, n=20).loaded_bytes == 20


def test_amd_reads_the_size_of_the_grid_from_its_hidden_arguments():
    lines = """%hidden = tail call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %second = getelementptr inbounds nuw i8, ptr addrspace(4) %hidden, i64 4
  %height = load i32, ptr addrspace(4) %second, align 4
  %y = tail call i32 @llvm.amdgcn.workitem.id.y()
  %holds = icmp ult i32 %y, %height"""
    assert work_of(loading_if(lines), grid=(5, 3, 1), size=(2, 4, 1)).loaded_bytes == 15 * 2 * 3


def test_a_switch_sends_each_thread_its_way():
    body = f"""
  switch i32 %thread, label %end [
    i32 2, label %loads
    i32 5, label %loads
  ]
loads:
  %byte = load i8, {GLOBAL} %0, align 1
  br label %end
end:"""
    assert work_of(body).loaded_bytes == 2


def test_a_sample_of_workgroups_stands_for_a_grid_with_two_kinds():
    body = loading_if("%holds = icmp ult i32 %group, %n")
    whole = work_of(body, grid=(1000, 1, 1), n=333, sampled=1000)
    assert whole.loaded_bytes == pytest.approx(333 * 8)
    sampled = work_of(body, grid=(1000, 1, 1), n=333, sampled=100)
    assert sampled.loaded_bytes in (pytest.approx(330 * 8), pytest.approx(340 * 8))


def test_a_branch_on_an_integer_in_memory_takes_the_given_one_and_is_noted():
    lines = f"%position = load i32, {GLOBAL} %0\n  %holds = icmp ult i32 %thread, %position"
    work = work_of(loading_if(lines), integer=5)
    assert work.loaded_bytes == 8 * 4 + 5
    assert work.depends_on_data


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (f"  %x = call float @llvm.nvvm.ldu.global.f({GLOBAL} %0, i32 4)", "what is loaded"),
        (loading_if("%holds = call i1 @llvm.nvvm.vote.any(i1 true)"), "cannot evaluate"),
    ],
)
def test_what_it_does_not_know_is_refused(body, cause):
    with pytest.raises(Uncountable, match=cause):
        work_of(body)
