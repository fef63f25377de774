"""Starts a node's process by forking one that has already imported and loaded what nodes need.

That takes a tenth of the time of a new interpreter. A forked process skips the interpreter's
shutdown and holds every library, so a test of how a node starts or exits must not use one.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from multiprocessing import forkserver
from pathlib import Path
from unittest.mock import patch

_CONTEXT = multiprocessing.get_context("forkserver")


class ForkedProcess:
    """Runs as `python -c CODE ARGUMENTS 2> LOG` would, and has the methods of a `Popen`."""

    def __init__(self, code, arguments, log, environment=None):
        _start_server()
        environment = dict(environment or os.environ)
        self._process = _CONTEXT.Process(target=_run, args=(code, arguments, log, environment))
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("a forked node", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def fork_module(command, log, environment=None):
    """Forks what `python -m MODULE ARGUMENTS` would run."""
    _, _, module, *arguments = command
    code = f"import runpy; runpy.run_module('{module}', run_name='__main__')"
    return ForkedProcess(code, arguments, log, environment)


@cache
def _start_server():
    """A fork keeps only one thread, so no library may start its own before it."""
    path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    with patch.dict(os.environ, PYTHONPATH=path, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"):
        _CONTEXT.set_forkserver_preload([__name__, "preloaded"])
        forkserver.ensure_running()


def _run(code, arguments, log, environment):
    os.environ.clear()
    os.environ.update(environment)
    with log.open("a") as file:
        os.dup2(file.fileno(), 2)
    assert "preloaded" in sys.modules, "the server could not import preloaded.py, and hid why"
    sys.argv = ["-c", *arguments]
    exec(code, {"__name__": "__main__"})
