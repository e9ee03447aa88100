"""Examples 3 to 5 of "Learning Ordinal Preferences on Multiattribute Domains" (Chevaleyre et al.).

They show why "a net fits the data" has three meanings. An outcome is written as digits, with 1 for x and 0 for not x.
"""

from cpsolve import Comparisons, fitting_nets, solve


def parse_comparisons(*texts):
    """Return the comparisons that are written like "10 > 01"."""
    better = []
    worse = []
    for text in texts:
        better_digits, worse_digits = text.split(" > ")
        better.append([int(digit) for digit in better_digits])
        worse.append([int(digit) for digit in worse_digits])
    return Comparisons.from_arrays(better, worse)


def solve_each_semantics(title, data, structure):
    """Print and return the status of `solve` under implicative, strong and weak semantics."""
    statuses = {semantics: solve(data, structure, semantics).status for semantics in ("implicative", "strong", "weak")}
    summary = ", ".join(f"{semantics} {status}" for semantics, status in statuses.items())
    print(f"{title}\n  {structure} nets: {summary}")
    return list(statuses.values())


ranking = parse_comparisons("11 > 10", "10 > 01", "01 > 00")
statuses = solve_each_semantics(
    "Example 3: no net says that one attribute matters more than another", ranking, "acyclic"
)
assert statuses == ["inconsistent", "consistent", "consistent"]

group = parse_comparisons("11 > 10", "11 > 01", "10 > 00", "01 > 00", "01 > 10", "10 > 01")
statuses = solve_each_semantics("Example 4: a group disagrees on a pair that the net leaves open", group, "acyclic")
assert statuses == ["inconsistent", "inconsistent", "consistent"]

cyclic = parse_comparisons("111 > 011", "001 > 110", "010 > 101", "011 > 000")
statuses = solve_each_semantics("Example 5: each row fits alone, but together they close a cycle", cyclic, "separable")
assert statuses == ["inconsistent", "inconsistent", "consistent"]

(only_net,) = fitting_nets(cyclic, "separable", "weak")
print(f"\nThe only separable net that is weakly consistent with example 5:\n{only_net}")
