import pytest

from cpsolve import learn, solve
from cpsolve.benchmarking import FAMILIES, family_tasks


@pytest.mark.parametrize("name", FAMILIES)
def test_family_tasks_small_size_is_consistent_unless_noisy(name):
    (task,) = family_tasks(name, [4], seed=3)
    result = {"solve": solve, "learn": learn}[task.question](task.data, **task.options)
    assert result.status == ("optimal" if name.endswith("noisy") else "consistent")
