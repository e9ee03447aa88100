from cpsolve.model import CPNet
from cpsolve.reasoning import equivalent, subsumes
from tests import oracle
from tests.reasoning.helpers import get_values, iter_net_cases, parametrize_net_kinds


@parametrize_net_kinds
def test_subsumes_and_equivalent_random_nets_match_brute_force(partial, cyclic):
    for rng, document, first, first_dominance in iter_net_cases(partial, cyclic):
        rule_subset = document | {"rules": [rule for rule in document["rules"] if rng.random() < 0.9]}
        unrelated = oracle.sample_net(rng, first.attributes.sizes, 2, partial=True, cyclic=cyclic)
        for other in (rule_subset, unrelated):
            second_dominance = oracle.compute_dominance(other)
            second = CPNet.from_dict(other | {"attributes": dict(reversed(other["attributes"].items()))})
            subsumption = subsumes(first, second)
            equivalence = equivalent(first, second)
            assert subsumption.holds == (first_dominance >= second_dominance)
            assert equivalence.holds == (first_dominance == second_dominance)
            assert subsumes(second, first).holds == (second_dominance >= first_dominance)
            differences = {"first": first_dominance - second_dominance, "second": second_dominance - first_dominance}
            for answer in (subsumption, equivalence):
                if not answer:
                    assert tuple(map(get_values, answer.counterexample)) in differences[answer.only_in]
