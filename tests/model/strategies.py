"""Hypothesis strategies for nets and comparisons, with names that stress the parsers."""

import numpy as np
from hypothesis import strategies as st

from cpsolve.model import Attributes, Comparisons, ConditionalPreferenceTable, CPNet, Utility

_ADVERSARIAL_NAMES = [
    *("if", "IF x", "a if b", "values", "values x", "context a", "utility u", "slope", "lower is better", "Red", "red"),
    *("", " ", " a", "a  b", "a:b", "a>b", "a=b", "a, b", "#", "a #b", '"', "\\", "a\nb", "\r", "\x00", "\ufeff"),
    *("1", "01", "10", "2", "1.0", "1,5", "-1", "٣", "None", "NA", "=1+1", "'=x", "@a", "<b>", "&amp;", "é", "\ud800"),
    *("better", "worse_a", "label", "weight", "item", "x (context)", "a_b", "ab", "_a", "a..b"),
]
odd_names = st.sampled_from(_ADVERSARIAL_NAMES) | st.text(max_size=4)
plain_names = st.sampled_from(["main", "wine", "High School", "x1", "rosé", "魚", "a&b", "<i>", "5+ years", "None"])
numbers = st.floats(-1e300, 1e300) | st.sampled_from([0.0, 1.0, 1.125, 2400.0, 1e-7])


@st.composite
def attribute_sets(draw, names=odd_names, *, extras=True):
    """Up to four attributes, of which the first is finite. With `extras`, the others may be context or numeric."""
    attribute_names = draw(st.lists(names, min_size=1, max_size=4, unique=True))
    kind_strategy = st.sampled_from(["finite", "finite", "context", "lower", "higher"] if extras else ["finite"])
    kinds = {attribute_names[0]: "finite"} | {name: draw(kind_strategy) for name in attribute_names[1:]}
    domain_strategy = st.lists(names, min_size=1, max_size=4, unique=True)
    return Attributes(
        {name: draw(domain_strategy) for name, kind in kinds.items() if kind in ("finite", "context")},
        [name for name, kind in kinds.items() if kind == "context"],
        {name: kind for name, kind in kinds.items() if kind in ("lower", "higher")},
    )


@st.composite
def nets(draw, names=odd_names, *, extras=True):
    """Complete or partial, acyclic or cyclic nets. With `extras`, also context, numbers and a completion."""
    attributes = draw(attribute_sets(names, extras=extras))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    tables = []
    for attribute, size in enumerate(attributes.sizes):
        if attribute not in attributes.flippable:
            tables.append(ConditionalPreferenceTable.empty(size))
            continue
        parents = tuple(other for other in range(len(attributes)) if other != attribute and rng.random() < 0.5)
        # Every partial order of this size is the intersection of two total orders.
        ranks = rng.random((draw(st.integers(1, 2)), *(attributes.sizes[parent] for parent in parents), size))
        tables.append(ConditionalPreferenceTable(parents, (ranks[..., :, None] < ranks[..., None, :]).all(axis=0)))
    net = CPNet(attributes, tables)
    if extras and attributes.flippable and draw(st.booleans()):
        terms = [
            rng.normal(size=table.ranks.shape) * (attribute in attributes.flippable)
            for attribute, table in enumerate(net.tables)
        ]
        return CPNet(attributes, net.tables, Utility(tuple(terms), rng.normal(size=len(attributes.numeric))))
    return net


@st.composite
def comparisons(draw, names=odd_names):
    """Up to six comparisons with labels and weights, and sometimes respondents."""
    attributes = draw(attribute_sets(names))
    count = draw(st.integers(1, 6))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    better, worse = rng.integers(attributes.sizes, size=(2, count, len(attributes)))
    for attribute in map(attributes.get_index, attributes.context):
        worse[:, attribute] = better[:, attribute]

    def draw_column(entries, width=1):
        return draw(st.lists(entries, min_size=count * width, max_size=count * width))

    side_numbers = [draw_column(numbers, len(attributes.numeric)) for _ in range(2)]
    respondents = np.array(draw_column(st.sampled_from(["r1", "b, c", "=1+1", "7"]))) if draw(st.booleans()) else None
    labels = draw_column(st.booleans())
    weights = draw_column(st.floats(1e-9, 1e12) | st.sampled_from([1.0, 1.125, 2400.0]))
    return Comparisons.from_codes(attributes, better, worse, labels, weights, *side_numbers, respondents=respondents)
