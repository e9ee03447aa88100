"""ASP encodings of a learning problem, and the decoding of their answer sets.

An `Encoding` is composed of parts that add templates and facts to one `ProgramBuilder`:

- the graph part (`graph`) and the objective (`objective`);
- one CPT part (`cpt_slots`, `cpt_sparse`, `cpt_lazy` or `parent_sets`);
- a semantics part, which states comparisons on demand (`lazy_constraints`) or all at once (`eager_constraints`).

The CPT part and the semantics part share only the flip variables (`flips`). `builders` has the combinations.
"""
