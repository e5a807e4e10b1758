from tests.benchmarks.gpu_counts.inner_loops import multiply_add_share


def ptx_loop(label, multiply_adds):
    sums = (f"\tfma.rn.f32 \t%r{n}, %r90, %r91, %r{n};" for n in range(multiply_adds))
    return [f"{label}:", "\tld.shared.b32 \t%r90, [%rd1];", *sums, f"\t@%p1 bra \t{label};"]


def test_of_two_tilings_it_takes_the_loop_that_ran():
    outer = ["$L__outer:", *ptx_loop("$L__large", 8), "\tbar.sync \t0;", "\t@%p2 bra \t$L__outer;"]
    assembly = "\n".join([*outer, *ptx_loop("$L__small", 2), "\tret;"])
    assert multiply_add_share(assembly, hottest_block=8) == 8 / 10
    assert multiply_add_share(assembly, hottest_block=2) == 2 / 4


def test_an_epilogue_is_not_taken_for_the_loop_of_an_unrolled_product():
    unrolled = ptx_loop("$L__gone", 12)[1:-1]
    assembly = "\n".join([*unrolled, *ptx_loop("$L__epilogue", 1), "\tret;"])
    assert multiply_add_share(assembly, hottest_block=12) == 13 / 17


def test_a_pair_of_amd_instructions_counts_as_two_and_a_wait_as_one():
    assembly = """
.LBB0_1:
	ds_load_b32 v1, v0
	s_waitcnt lgkmcnt(0)
	v_dual_fmac_f32 v2, v1, v4 :: v_dual_fmac_f32 v3, v1, v5
	v_dual_fmac_f32 v6, v1, v4 :: v_dual_add_nc_u32 v0, 4, v0
	v_mul_f32_e32 v7, v1, v1
	s_cbranch_scc1 .LBB0_1
	s_endpgm"""
    assert multiply_add_share(assembly, hottest_block=4) == 3 / 8
