"""Keeping the linear-algebra libraries' own threads out of the way."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401 (SciPy has a BLAS of its own, which must be loaded to be found)
from threadpoolctl import ThreadpoolController

BLAS = ThreadpoolController().select(user_api="blas")
# The limit is the whole process's. So of several threads, the first to come sets it, and the last to leave lifts it.
_limit = ExitStack()
_holders = 0
_turn = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep matrix products on the calling thread.

    They then round alike however many cores there are, and leave no idle threads spinning on the cores that the
    ranker needs next.
    """
    global _holders
    with _turn:
        if not _holders:
            _limit.enter_context(BLAS.limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _turn:
            _holders -= 1
            if not _holders:
                _limit.close()
