"""One call of each public function, for `benchmarks.everything`.

`python jobs.py NAME` times a job on the input files in the working directory, and prints its cold and warm seconds.
It uses only documented names, so that it also runs on a baseline checkout.
"""

import itertools
import json
import sys
import time
from functools import cached_property
from pathlib import Path

import cpsolve as cp

TWO_PARENTS = {"structure": "acyclic", "max_parents": 2}
MIN_WARM_SECONDS = 0.5
MAX_REPEATED_SECONDS = 8


class Inputs:
    """The input files, each loaded on first use. `load_seconds` is the time that this took."""

    def __init__(self):
        self.load_seconds = 0.0
        vars(self).update(json.loads(Path("inputs.json").read_text()))

    def __getattr__(self, name):
        start = time.perf_counter()
        if name == "nets":
            value = [cp.read_net(path) for path in sorted(Path("nets").iterdir())]
        elif Path(f"{name}.cpnet").exists():
            value = cp.read_net(f"{name}.cpnet")
        else:
            value = cp.read_comparisons(f"{name}.csv")
        self.load_seconds += time.perf_counter() - start
        setattr(self, name, value)
        return value

    @cached_property
    def cnf(self):
        """Constraints under which no two adjacent attributes are both 1."""
        names = list(self.wide_net.attributes)
        clauses = [[-variable, -variable - 1] for variable in range(1, len(names))]
        return cp.planning.Cnf(clauses, {name: {"1": variable} for variable, name in enumerate(names, 1)})

    @cached_property
    def certificate(self):
        """The directory of a proof that no separable net fits `noisy`."""
        cp.solve(self.noisy, "separable", certificate="certificate", overwrite=True)
        Path("certificate").mkdir(exist_ok=True)  # Consistent data give no certificate.
        return "certificate"

    @cached_property
    def map_file(self):
        """The map file of an encoding of `swaps`."""
        cp.encode(self.swaps, "tree", format="wcnf").write_map("map.json")
        return "map.json"

    @cached_property
    def matrix(self):
        """The distance matrix of `nets`."""
        return cp.distance_matrix(self.nets)


def take_first(count, iterator):
    """Return the first `count` elements of `iterator`."""
    return list(itertools.islice(iterator, count))


def build_oracle(net):
    """Return an oracle for `elicit` that answers as `net` does."""
    return lambda first, second: {"better": True, "worse": False}.get(cp.compare_outcomes(net, first, second))


JOBS = {
    "read_comparisons": lambda _: cp.read_comparisons("pairs.csv"),
    "write_comparisons": lambda inputs: cp.write_comparisons(inputs.pairs, "out.csv"),
    "read_net": lambda _: cp.read_net("wide_net.cpnet"),
    "write_net": lambda inputs: cp.write_net(inputs.wide_net, "out.cpnet"),
    "parse_net": lambda _: cp.parse_net(Path("wide_net.cpnet").read_text()),
    "parse_outcome": lambda inputs: cp.parse_outcome(", ".join(map("=".join, inputs.pair[0].items()))),
    "read_outcomes": lambda inputs: cp.read_outcomes("items.csv", inputs.net.attributes),
    "read_query": lambda _: cp.read_query("query.xml"),
    "write_query": lambda inputs: cp.write_query(
        cp.Query(Path("wide_net.cpnet"), "dominance", *inputs.pair), "out.xml"
    ),
    "solve": lambda inputs: cp.solve(inputs.pairs, **TWO_PARENTS),
    "solve (noisy)": lambda inputs: cp.solve(inputs.noisy, **TWO_PARENTS),
    "verify_certificate": lambda inputs: cp.verify_certificate(inputs.certificate, inputs.noisy),
    "learn": lambda inputs: cp.learn(inputs.noisy),
    "learn (swaps)": lambda inputs: cp.learn(inputs.swaps, **TWO_PARENTS),
    "explain": lambda inputs: cp.explain(cp.learn(inputs.swaps, "tree")),
    "fitting_nets": lambda inputs: take_first(10, cp.fitting_nets(inputs.pairs, **TWO_PARENTS)),
    "edge_front": lambda inputs: cp.edge_front(inputs.swaps, **TWO_PARENTS),
    "learn_each": lambda inputs: cp.learn_each(inputs.survey),
    "held_out_accuracy": lambda inputs: cp.held_out_accuracy(inputs.noisy),
    "cross_validate": lambda inputs: cp.cross_validate(inputs.noisy, lambda _, net=inputs.net: net),
    "vc_dimension": lambda inputs: cp.vc_dimension(inputs.wide_net),
    "examples_needed": lambda inputs: cp.examples_needed(inputs.net_attribute_count, 0.1, 0.05),
    "encode": lambda inputs: cp.encode(inputs.swaps, "tree", output="out.wcnf"),
    "read_export": lambda inputs: cp.read_export(inputs.map_file),
    "compare_backends": lambda inputs: cp.compare_backends(inputs.swaps, **TWO_PARENTS),
    "family_tasks": lambda inputs: cp.family_tasks("chain", [inputs.net_attribute_count // 4 + 4]),
    "available_backends": lambda _: cp.available_backends(),
    "check": lambda inputs: cp.check(inputs.net, inputs.noisy),
    "dominates": lambda inputs: cp.dominates(inputs.wide_net, *inputs.pair).flips,
    "dominates_each": lambda inputs: list(cp.dominates_each(inputs.net, inputs.queries)),
    "compare_outcomes": lambda inputs: cp.compare_outcomes(inputs.wide_net, *inputs.pair),
    "is_consistent": lambda inputs: cp.is_consistent(inputs.wide_net),
    "equivalent": lambda inputs: cp.equivalent(inputs.wide_net, inputs.other_net),
    "subsumes": lambda inputs: cp.subsumes(inputs.wide_net, inputs.wide_net),
    "best_outcome": lambda inputs: cp.best_outcome(inputs.wide_net),
    "ordered_outcomes": lambda inputs: take_first(100, cp.ordered_outcomes(inputs.wide_net)),
    "rank_outcomes": lambda inputs: cp.rank_outcomes(inputs.net, inputs.items),
    "undominated": lambda inputs: cp.undominated(inputs.net, inputs.items),
    "planning.best_feasible": lambda inputs: cp.planning.best_feasible(inputs.wide_net, inputs.cnf),
    "planning.undominated_feasible": lambda inputs: take_first(
        3, cp.planning.undominated_feasible(inputs.wide_net, inputs.cnf)
    ),
    "fit_completion": lambda inputs: cp.fit_completion(inputs.net, inputs.noisy),
    "predict": lambda inputs: cp.predict(inputs.fitted_net, inputs.noisy),
    "elicit": lambda inputs: cp.elicit(inputs.tree_net.attributes, build_oracle(inputs.tree_net), "tree"),
    "draw": lambda inputs: cp.draw(inputs.narrow_net, "out.svg"),
    "distance": lambda inputs: cp.distance(inputs.wide_net, inputs.other_net),
    "distance_matrix": lambda inputs: cp.distance_matrix(inputs.nets),
    "nearest_neighbours": lambda inputs: cp.nearest_neighbours(inputs.matrix, 3),
    "count_nets": lambda inputs: cp.count_nets(inputs.net_attribute_count // 10 + 3, 2),
    "random_nets": lambda inputs: cp.random_nets(7, inputs.item_count),
    "random_comparisons": lambda inputs: cp.random_comparisons(inputs.net, inputs.comparison_count),
    "random_queries": lambda inputs: list(cp.random_queries(inputs.net, inputs.item_count)),
}


def time_job(job):
    """Return the seconds of the first call of `job`, and the minimum over later calls."""
    inputs = Inputs()
    times = []
    while len(times) < 2 or sum(times[1:]) < MIN_WARM_SECONDS:
        start = time.perf_counter()
        job(inputs)
        times.append(time.perf_counter() - start)
        if times[0] > MAX_REPEATED_SECONDS or len(times) > 100:
            break
    cold_seconds = times[0] - inputs.load_seconds
    return cold_seconds, min(times[1:], default=cold_seconds)


if __name__ == "__main__":
    print(json.dumps(time_job(JOBS[sys.argv[1]])))
