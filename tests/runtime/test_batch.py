import os
import signal
import socket
import subprocess
import sys
import threading
import time
import uuid

import psutil
import pytest

from cpsolve.errors import BackendError, InputError
from cpsolve.runtime import batch, pools
from cpsolve.runtime.batch import run_batch

distributed = pytest.importorskip("distributed")

LOOPBACK_ADDRESS = "127.0.0.1:0"

SCRIPT_WITHOUT_MAIN_GUARD = """
import os, time
from cpsolve.runtime.batch import run_batch
def job(_):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)
try:
    run_batch(job, range(8), workers=2)
except KeyboardInterrupt:
    pass
"""


def start_cluster(worker_count, **options):
    return distributed.LocalCluster(
        n_workers=worker_count,
        threads_per_worker=1,
        dashboard_address=None,
        silence_logs=50,
        scheduler_kwargs={"dashboard_address": LOOPBACK_ADDRESS},  # The status server would take a fixed port.
        **options,
    )


@pytest.fixture(scope="module")
def client():
    with start_cluster(2, host="127.0.0.1") as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def threaded_cluster(monkeypatch):
    # For inproc:// addresses, Dask would otherwise look up the route to a public host.
    monkeypatch.setattr("distributed.comm.inproc.get_ip", lambda: "127.0.0.1")
    with start_cluster(2, processes=False, worker_dashboard_address=LOOPBACK_ADDRESS) as cluster:
        yield cluster


@pytest.fixture(params=["local", "dask"])
def pool_options(request):
    return {"workers": 2} if request.param == "local" else {"scheduler": request.getfixturevalue("client")}


@pytest.fixture
def free_pool_startup(monkeypatch):
    """Make the default mode move to two workers after its second job."""
    monkeypatch.setattr(batch, "count_available_cores", lambda: 2)
    monkeypatch.setattr(batch, "POOL_STARTUP_SECONDS", 0)
    monkeypatch.setattr(batch, "MIN_SAMPLE_SECONDS", 0)


def build_unpicklable_job():
    lock = threading.Lock()

    def job(number):
        with lock:
            return number

    return job


def test_run_batch_many_tiny_jobs_returns_serial_results_in_few_chunks(pool_options):
    offset = 7
    reports = []
    results = run_batch(
        lambda number: number + offset, range(50_000), progress=lambda *report: reports.append(report), **pool_options
    )
    assert results == list(range(7, 50_007))
    assert reports == sorted(reports)
    assert reports[-1] == (50_000, 50_000)
    assert len(reports) < 500


def test_run_batch_shared_data_is_unpickled_once_per_worker(pool_options):
    class NewIdentifierWhenUnpickled:
        def __reduce__(self):
            return uuid.uuid4, ()

    shared = NewIdentifierWhenUnpickled()
    assert len(set(run_batch(lambda _: shared, range(30), **pool_options))) <= 2


def test_run_batch_nested_batch_runs_in_its_worker(pool_options):
    def job(_):
        return os.getpid(), run_batch(lambda _: os.getpid(), range(2), workers=2), pools.count_available_cores()

    for worker_pid, nested_pids, core_count in run_batch(job, range(4), **pool_options):
        assert worker_pid != os.getpid()
        assert nested_pids == [worker_pid, worker_pid]
        assert core_count == 1


def test_run_batch_unresolved_lazy_imports_reach_workers(pool_options):
    namespace = {}
    exec("lazy import math\nlazy from fractions import Fraction\njob = lambda n: math.ceil(Fraction(n, 2))", namespace)
    assert run_batch(namespace["job"], range(4), **pool_options) == [0, 1, 1, 2]


def test_run_batch_failing_lazy_import_is_named():
    namespace = {}
    exec("lazy import not_installed\njob = lambda number: not_installed.convert(number)", namespace)
    with pytest.raises(InputError, match="not_installed"):
        run_batch(namespace["job"], range(4), workers=2)


def test_run_batch_job_error_is_raised_unchanged(pool_options):
    def job(number):
        if number == 5:
            raise InputError("item 5 is invalid")

    with pytest.raises(InputError, match=r"^item 5 is invalid$"):
        run_batch(job, range(20), **pool_options)


def test_run_batch_killed_worker_loses_no_result(pool_options, tmp_path):
    marker = tmp_path / "killed"

    def job(number):
        if number == 20 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2

    assert run_batch(job, range(60), **pool_options) == [number**2 for number in range(60)]
    assert marker.exists()


def test_run_batch_job_that_always_kills_its_worker_raises():
    with pytest.raises(BackendError, match="keeps dying"):
        run_batch(lambda _: os._exit(1), range(2), workers=2)


def test_run_batch_scheduler_address_leaves_no_job_installed(client):
    assert run_batch(abs, [-1, -1, 2], scheduler=client.scheduler.address) == [1, 1, 2]
    assert set(client.run(lambda: len(pools._job_loaders)).values()) == {0}


def test_run_batch_inside_dask_task_runs_in_that_worker(client):
    pids = client.submit(lambda: {os.getpid(), *run_batch(lambda _: os.getpid(), range(4), workers=2)}).result()
    assert len(pids) == 1


def test_run_batch_threaded_cluster_marks_only_its_jobs_as_workers(threaded_cluster):
    caller_flags = set()
    results = run_batch(
        lambda number: (number, pools.is_batch_worker()),
        range(20),
        scheduler=threaded_cluster,
        progress=lambda *_: caller_flags.add(pools.is_batch_worker()),
    )
    assert results == [(number, True) for number in range(20)]
    assert caller_flags == {False}
    assert not pools._job_loaders


def test_run_batch_threaded_cluster_survives_a_closed_worker(threaded_cluster):
    def close_one_worker(*_):
        if len(threaded_cluster.workers) == 2:
            threaded_cluster.scale(1)
            threaded_cluster.sync(threaded_cluster._correct_state)

    assert run_batch(abs, range(100), scheduler=threaded_cluster, progress=close_one_worker) == list(range(100))
    assert len(threaded_cluster.workers) == 1


def test_run_batch_unreachable_scheduler_raises(monkeypatch):
    monkeypatch.setattr(pools, "CONNECT_TIMEOUT_SECONDS", 0.3)
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"cannot reach a Dask scheduler at 127\.0\.0\.1"):
            run_batch(abs, [1], scheduler=f"127.0.0.1:{unlistening_socket.getsockname()[1]}")


def test_run_batch_lost_scheduler_raises():
    with start_cluster(1, host="127.0.0.1") as cluster, pytest.raises(BackendError, match="scheduler was lost"):
        run_batch(time.sleep, [0.05] * 200, scheduler=cluster, progress=lambda *_: cluster.close())


def test_run_batch_default_fast_jobs_run_in_process():
    assert set(run_batch(lambda _: os.getpid(), range(100))) == {os.getpid()}


def test_run_batch_no_items_returns_empty_list():
    assert run_batch(abs, []) == []


def test_run_batch_default_slow_jobs_start_in_process_and_move_to_workers(free_pool_startup):
    pids = run_batch(lambda _: os.getpid(), range(6))
    assert pids[0] == os.getpid()
    assert pids[-1] != os.getpid()


def test_run_batch_default_unpicklable_job_runs_in_process(free_pool_startup):
    assert run_batch(build_unpicklable_job(), range(5)) == list(range(5))


def test_run_batch_default_unpicklable_items_run_in_process(free_pool_startup):
    assert run_batch(lambda lock: lock.locked(), [threading.Lock()] * 5) == [False] * 5


def test_run_batch_unpicklable_job_with_workers_raises():
    with pytest.raises(InputError, match="workers=1"):
        run_batch(build_unpicklable_job(), range(5), workers=2)


@pytest.mark.parametrize("options", [{"workers": 0}, {"workers": 1.5}, {"scheduler": 8786}, {"scheduler": ""}])
def test_run_batch_invalid_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        run_batch(abs, [1], **options)


@pytest.mark.parametrize("stop_method", ["interrupt", "kill"])
def test_run_batch_workers_exit_with_parent(tmp_path, stop_method):
    (tmp_path / "script.py").write_text(SCRIPT_WITHOUT_MAIN_GUARD)
    with subprocess.Popen(
        [sys.executable, tmp_path / "script.py"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        if stop_method == "interrupt":
            os.killpg(parent.pid, signal.SIGINT)
        else:
            parent.kill()
        _, error_output = parent.communicate(timeout=60)  # Returns once every worker has closed the pipes.
    if stop_method == "interrupt":
        assert (parent.returncode, error_output) == (0, b"")
    assert all(not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE for worker in workers)
