from ltrnb.explainers.blas import BLAS, one_blas_thread


def threads():
    return {pool["num_threads"] for pool in BLAS.info()}


def test_calls_that_overlap_leave_the_callers_own_limit():
    first, second = one_blas_thread(), one_blas_thread()
    with BLAS.limit(limits=2):
        before = threads()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() <= {1}
        second.__exit__(None, None, None)
        assert threads() == before
