import errno
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core import event

from cpsolve.algorithms.arrays import make_read_only
from cpsolve.runtime import jit
from cpsolve.runtime.deadline import Deadline

KERNEL_SOURCE = """import numpy as np
def add_first(array, others):
    return array[0] + others[0][0]
def warm_up():
    add_first(np.zeros(1), (np.zeros(1),))"""

SLOW_KERNEL_SOURCE = """import numpy as np
def accumulate(iteration_count):
    total = 0.0
    for index in range(iteration_count):
        total = np.sqrt(total + index)
    return np.full(1, total), np.zeros(1)
def warm_up():
    accumulate(0)"""

ARGUMENTS = np.array([1.0]), (np.array([2.0]),)


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    """Return a function that imports the test kernel with the state of `jit` as in a new process."""
    path = tmp_path / "example_kernel.py"
    path.write_text(KERNEL_SOURCE)

    def load():
        for name in ("_compilations", "_compiled_modules", "_request_times", "_interpreted_seconds"):
            registry = getattr(jit, name).copy()
            registry.clear()
            monkeypatch.setattr(jit, name, registry)
        specification = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(specification)
        monkeypatch.setitem(sys.modules, path.stem, module)
        specification.loader.exec_module(module)
        return module

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    return load


def run_script(script, directory, **environment):
    subprocess.run([sys.executable, "-c", script], cwd=directory, env=os.environ | environment, check=True)


def test_get_compiled_module_no_cache_directory_runs_uncached(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL_SOURCE)
    blocking_file = tmp_path / "__pycache__"
    blocking_file.touch()  # Unlike permissions, a file at the directory's path also stops root.
    script = """import kernel, numpy as np
from cpsolve.runtime import jit
assert jit.get_compiled_module(kernel).add_first(np.ones(1), (np.ones(1),)) == 2
assert jit.is_compiled(kernel)"""
    run_script(script, tmp_path, **dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocking_file)))


def test_get_compiled_module_full_disk_runs_uncached(load_kernel, tmp_path, monkeypatch):
    def open_on_full_disk(path, mode):
        if "w" in mode:
            raise OSError(errno.ENOSPC, "No space left on device")
        return Path(path).open(mode)

    monkeypatch.setattr("numba.core.caching.open", open_on_full_disk, raising=False)
    kernel = load_kernel()
    assert jit.get_compiled_module(kernel).add_first(*ARGUMENTS) == 3
    assert jit.is_compiled(kernel)
    assert not list(tmp_path.rglob("*.nb?"))


@pytest.mark.parametrize("kept_fraction", [0, 0.5])
@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
def test_get_compiled_module_truncated_cache_compiles_and_repairs_it(load_kernel, tmp_path, suffix, kept_fraction):
    jit.get_compiled_module(load_kernel())
    (cache_file,) = tmp_path.rglob(f"*{suffix}")
    os.truncate(cache_file, int(cache_file.stat().st_size * kept_fraction))
    assert jit.get_compiled_module(load_kernel()).add_first(*ARGUMENTS) == 3
    with event.install_recorder("numba:compile") as recorder:
        assert jit.get_compiled_module(load_kernel()).add_first(*ARGUMENTS) == 3
    assert not recorder.buffer


def test_compiled_kernel_read_only_arrays_compile_nothing(load_kernel):
    compiled = jit.get_compiled_module(load_kernel())
    array = make_read_only(np.ones(1))
    with event.install_recorder("numba:compile") as recorder:
        assert compiled.add_first(array, (array,)) == 2
    assert not recorder.buffer


def test_compiled_kernel_type_missing_from_warm_up_raises(load_kernel):
    with pytest.raises(TypeError, match="No matching definition"):
        jit.get_compiled_module(load_kernel()).add_first(np.ones(1, np.int8), ARGUMENTS[1])


def test_select_implementation_compiles_once_work_reaches_load_time(load_kernel):
    kernel = load_kernel()
    assert jit.select_implementation(kernel, 0.6 * jit.LOAD_SECONDS, Deadline()) is kernel
    assert not jit.is_compiled(kernel)
    assert jit.select_implementation(kernel, 0.6 * jit.LOAD_SECONDS, Deadline()) is not kernel


def test_compiled_kernel_interrupt_while_returning_arrays_raises_keyboard_interrupt(tmp_path):
    (tmp_path / "kernel.py").write_text(SLOW_KERNEL_SOURCE)
    script = """import kernel, pytest, signal
from cpsolve.runtime import jit
compiled = jit.get_compiled_module(kernel)
signal.signal(signal.SIGALRM, signal.default_int_handler)
with pytest.raises(KeyboardInterrupt):
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    compiled.accumulate(30_000_000)"""
    run_script(script, tmp_path)
