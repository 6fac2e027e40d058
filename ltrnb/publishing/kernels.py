"""Execute notebooks through papermill, on this interpreter, in kernels that can all be stopped at once."""

import logging
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode

_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_FOLDERS = ("LTRNB_DATA", "LTRNB_CACHE")
logging.getLogger("papermill").addHandler(logging.NullHandler())  # its failures arrive as exceptions too


class Kernels:
    """The kernels of one build. With ``parallel``, each keeps to one thread."""

    def __init__(self, *, parallel: bool) -> None:
        self._managers: list[AsyncKernelManager] = []
        self._environment = {
            "TQDM_DISABLE": "1",
            "PYTHONHASHSEED": "0",
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            **{name: os.path.abspath(os.environ[name]) for name in _FOLDERS if os.environ.get(name)},
            **dict.fromkeys((*_THREADS, "LOKY_MAX_CPU_COUNT") if parallel else (), "1"),
        }

    def execute(self, notebook: NotebookNode, parameters: dict[str, Any]) -> NotebookNode:
        """An executed copy of ``notebook``, run in an empty folder and without the user's IPython profile."""
        owner = self
        with tempfile.TemporaryDirectory(prefix="ltrnb-") as folder, Path(folder, "log").open("wb") as log:

            class Manager(AsyncKernelManager):
                async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                    self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])  # leaves only sys.executable
                    self.connection_file = str(Path(folder, "kernel.json"))
                    # Kernels that start together can race for a TCP port, but a socket's path must be short.
                    if sys.platform != "win32" and len(os.fsencode(folder)) < 90:
                        self.transport, self.ip = "ipc", str(Path(folder, "socket"))
                    owner._managers.append(self)
                    environment = {**os.environ, **owner._environment, "IPYTHONDIR": folder}
                    await super().start_kernel(**options, env=environment, cwd=folder, stdout=log, stderr=log)

            return papermill.execute_notebook(
                notebook,
                None,
                parameters,
                kernel_name="python3",
                progress_bar=False,
                kernel_manager_class=Manager,
                shutdown_kernel="immediate",
                record_timing=False,
                store_widget_state=False,
            )

    def kill(self) -> None:
        """Stop every kernel that is running, which makes its ``execute`` raise."""
        for manager in self._managers:
            if process := getattr(manager.provisioner, "process", None):
                process.kill()
