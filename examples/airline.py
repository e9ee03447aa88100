"""The airline example that opens "Learning Ordinal Preferences on Multiattribute Domains" (Chevaleyre et al.).

A traveller's first two choices fit a separable net. A third makes the airport depend on the airline.
"""

from cpsolve import Comparisons, compare_outcomes, solve

ATTRIBUTES = {"airline": ["Aeroflot", "KLM"], "airport": ["Heathrow", "Gatwick"]}


def build_comparisons(choices):
    """Convert (better, worse) pairs of "AIRLINE AIRPORT" strings."""
    comparisons = [{"better": better.split(), "worse": worse.split()} for better, worse in choices]
    return Comparisons.from_dict({"attributes": ATTRIBUTES, "comparisons": comparisons})


choices = [("Aeroflot Heathrow", "KLM Gatwick"), ("Aeroflot Heathrow", "KLM Heathrow")]
separable_net = solve(build_comparisons(choices), semantics="implicative").net
print(f"After two choices:\n{separable_net}\n")
assert not separable_net.edges

unobserved_pair = {"airline": "Aeroflot", "airport": "Gatwick"}, {"airline": "KLM", "airport": "Heathrow"}
print("Aeroflot to Gatwick, or KLM to Heathrow?", compare_outcomes(separable_net, *unobserved_pair), "\n")

choices.append(("KLM Gatwick", "KLM Heathrow"))
print(solve(build_comparisons(choices), "separable", "implicative"), "\n")

tree_net = solve(build_comparisons(choices), "tree", "implicative").net
print(f"With one condition:\n{tree_net}")
assert len(tree_net.edges) == 1
