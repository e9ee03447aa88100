"""The function `compare_backends`: validates the tasks, runs them and checks that the results agree."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from cpsolve.backends.registry import BackendChoice, name_backend_class, normalize_backend
from cpsolve.benchmarking.instances import Task
from cpsolve.benchmarking.report import BackendReport, DisagreementError
from cpsolve.benchmarking.run import Run
from cpsolve.benchmarking.runner import QUESTIONS, run_in_subprocess
from cpsolve.errors import InputError, add_error_location, build_unknown_name_error, reject_unknown_options
from cpsolve.learning.options import AUTO, ConstraintFiles, LearningKeywords, LearningOptions, NamedEdges
from cpsolve.model import Comparisons
from cpsolve.model.validation import validate_count, validate_list
from cpsolve.runtime.batch import Progress, run_batch
from cpsolve.runtime.deadline import Deadline

DEFAULT_BACKENDS = ("sat", "cpsat", "asp", "auto")

type BenchmarkProblems = Comparisons | Task | Iterable[Comparisons | Task] | Mapping[str, Comparisons]


@reject_unknown_options
def compare_backends(
    data: BenchmarkProblems,
    structure: str = "acyclic",
    semantics: str = "weak",
    *,
    question: str = "learn",
    backends: BackendChoice | Iterable[BackendChoice] = DEFAULT_BACKENDS,
    repeats: int = 1,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    max_parents: int | None = None,
    max_children: int | None = None,
    max_tables: int | None = None,
    max_edges: int | None = None,
    partial: bool = False,
    required_edges: NamedEdges = (),
    forbidden_edges: NamedEdges = (),
    constraints: ConstraintFiles = None,
    edge_cost: float | None = 0,
    time_limit: float | None = 60,
    seed: int = 0,
) -> BackendReport:
    """Run the same problems on several backends, each run in a fresh process, and check that they agree.

    A backend that crashes or hangs is a row of the report. The options of a `Task` override those given here,
    except for `time_limit`.

    Args:
        data: One set of comparisons, a list or a mapping by name of several, or tasks such as those of `family_tasks`.
        structure: The class of dependency graphs, as for `learn`, but not "auto".
        semantics: "weak", "strong" or "implicative".
        question: The function to call, "learn" or "solve", for comparisons that are not in a `Task`.
        backends: The backends, each as a name or a class.
        repeats: The number of runs of each problem on each backend, all with the same seed.
        workers: The number of concurrent runs. The default is one, since concurrent runs distort the timings.
        scheduler: A Dask cluster, client or address that executes the runs.
        progress: Called with the numbers of finished and of all runs.
        max_parents: The maximum number of parents of an attribute.
        max_children: The maximum number of children of an attribute.
        max_tables: The maximum number of attributes with a non-empty CPT.
        max_edges: The maximum number of edges.
        partial: Whether CPT rows may be partial orders. It requires implicative semantics.
        required_edges: (parent, child) pairs that the net must have.
        forbidden_edges: (parent, child) pairs that the net must not have.
        constraints: One or more ASP files with further constraints on the net.
        edge_cost: The cost of each edge, in units of comparison weight.
        time_limit: The seconds allowed for each run, or None for no limit.
        seed: The seed of every run.

    Returns:
        A report with one `Run` for each problem, repeat and backend. After Ctrl-C it has `interrupted` set, and the
        runs that finished if they were sequential.

    Raises:
        InputError: A problem or an option is invalid. This is raised before any run.
        DisagreementError: The results cannot all be correct.

    Example:
        >>> data = Comparisons.from_arrays(better=[[0, 0], [1, 1]], worse=[[0, 1], [1, 0]], weights=[3, 2])
        >>> [(run.backend, run.cost) for run in compare_backends(data, "separable", backends=["sat", "asp"]).runs]
        [('sat', 2), ('asp', 2)]
    """
    backend_names = _list_backend_names(backends)
    Deadline(time_limit)  # Validates the limit.
    keywords = LearningKeywords(
        max_parents=max_parents,
        max_children=max_children,
        max_tables=max_tables,
        max_edges=max_edges,
        partial=partial,
        required_edges=_materialize(required_edges),
        forbidden_edges=_materialize(forbidden_edges),
        constraints=_materialize(constraints),
        edge_cost=edge_cost,
        seed=seed,
    )
    LearningOptions.from_keywords(keywords)
    shared_options = {"structure": structure, "semantics": semantics, **keywords}
    tasks = [_complete_task(task, shared_options, time_limit) for task in _list_tasks(data, question)]
    repeat_count = validate_count(repeats, "repeats", 1)
    if not tasks or not backend_names:
        raise InputError(f"data and backends must not be empty, but have {len(tasks)} and {len(backend_names)} entries")
    jobs = list(itertools.product(range(len(tasks)), range(repeat_count), backend_names))
    local_runs: list[Run] = []

    def run_job(job: tuple[int, int, str]) -> Run:
        task_index, repeat, backend = job
        run = run_in_subprocess(tasks[task_index], backend, repeat)
        local_runs.append(run)
        return run

    try:
        worker_count = 1 if workers is None else workers
        runs = run_batch(run_job, jobs, workers=worker_count, scheduler=scheduler, progress=progress)
        report = BackendReport(runs, time_limit)
    except KeyboardInterrupt:
        report = BackendReport(local_runs, time_limit, interrupted=True)
    if report.disagreements:
        raise DisagreementError(report)
    return report


def _list_backend_names(backends: BackendChoice | Iterable[BackendChoice]) -> list[str]:
    """Return a valid name for each distinct backend. Classes that share a name are numbered."""
    choices = [backends] if isinstance(backends, str | type) else validate_list(backends, "backends")
    names = {choice: normalize_backend(choice) for choice in choices if choice != AUTO}
    used_names = {choice for choice in choices if isinstance(choice, str)}
    for choice in names:
        if isinstance(choice, type):
            numbers = itertools.count(2)
            while names[choice] in used_names:
                names[choice] = name_backend_class(choice, f"{choice.__name__} ({next(numbers)})")
            used_names.add(names[choice])
    return [names.get(choice, AUTO) for choice in dict.fromkeys(choices)]


def _materialize(option: Any) -> Any:
    """Convert an iterator to a list, since every run reads the option."""
    return list(option) if isinstance(option, Iterator) else option


def _list_tasks(data: BenchmarkProblems, question: str) -> list[Task]:
    """Return a task for each problem. Names are made distinct, because the report matches runs by name."""
    if isinstance(data, Mapping):
        named_problems = [(str(name), problem) for name, problem in data.items()]
    else:
        problems = [data] if isinstance(data, Comparisons | Task) else validate_list(data, "data")
        named_problems = [
            (getattr(problem, "source", None) or f"problem {number}", problem)
            for number, problem in enumerate(problems, 1)
        ]
    tasks = []
    name_counts = Counter[str]()
    for name, problem in named_problems:
        task = problem if isinstance(problem, Task) else Task(name, problem, question)
        name_counts[task.name] += 1
        while name_counts[task.name] > 1:
            task = replace(task, name=f"{task.name} ({name_counts[task.name]})")
            name_counts[task.name] += 1
        tasks.append(task)
    return tasks


def _complete_task(task: Task, shared_options: Mapping[str, Any], time_limit: float | None) -> Task:
    """Return `task` with all its options. An invalid one is raised here, or it would appear as a backend's failure."""
    if task.question not in QUESTIONS:
        raise build_unknown_name_error("question", task.question, QUESTIONS)
    options = {**shared_options, **task.options, "time_limit": time_limit}
    keywords = {name: value for name, value in options.items() if name not in ("structure", "semantics")}
    with add_error_location(task.name):
        # Presolving no comparisons validates the options against the attributes at no cost.
        empty_data = task.data.subset(slice(0)) if isinstance(task.data, Comparisons) else task.data
        LearningOptions.from_keywords(keywords).presolve(empty_data, options["structure"], options["semantics"])
    return replace(task, options=options)
