"""Assembly of an ASP program from templates, rules and facts."""

from cpsolve.compile.templates import BASE_PART, ProgramSection, Signature, format_atom, load_template

_STEP_PARAMETER = "t"  # As in the templates' `#program step(t).`


class ProgramBuilder:
    """Collects the templates, facts and watched predicates that the parts of an encoding contribute.

    Facts are handed to the grounder in batches, and the templates' `step(t)` parts are grounded once per batch.

    Args:
        incremental: If false, the program has a single part and a single batch, so any ASP system can run it.
            The step parameter `t` is then an ordinary constant.

    Attributes:
        watched_signatures: The predicates whose true atoms a solver must report.
        estimated_rule_count: An estimate of the ground rules so far. Callers add to it.
        step: The index of the current batch of facts.
    """

    def __init__(self, *, incremental: bool = True) -> None:
        self.watched_signatures: list[Signature] = []
        self.estimated_rule_count: float = 0
        self.step = 0
        self._is_incremental = incremental
        self._template_names: list[str] = []
        self._extra_rules: list[str] = []
        self._pending_facts: list[str] = []

    @property
    def pending_fact_count(self) -> int:
        """The number of facts in the current batch."""
        return len(self._pending_facts)

    def has_template(self, name: str) -> bool:
        """Return whether the template `name` is included."""
        return name in self._template_names

    def include_template(self, name: str) -> None:
        """Include `encodings/<name>.lp`. Repeated calls have no effect."""
        if not self.has_template(name):
            self._template_names.append(name)

    def add_rules(self, rules: str) -> None:
        """Add ASP source, without `#program` directives, to the base part."""
        self._extra_rules.append(rules)

    def watch(self, name: str, arity: int) -> None:
        """Request the true atoms of a predicate. Repeated calls have no effect."""
        if (name, arity) not in self.watched_signatures:
            self.watched_signatures.append((name, arity))

    def add_fact(self, predicate: str, *arguments: object) -> None:
        """Add a fact. Arguments are numbers or formatted terms; text from users needs `quote_string`."""
        self._pending_facts.append(f"{format_atom(predicate, *arguments)}.")

    def add_step_fact(self, predicate: str, *arguments: object) -> None:
        """Add a fact for the `step(t)` parts, with the current step as its first argument."""
        self.add_fact(predicate, self.step if self._is_incremental else _STEP_PARAMETER, *arguments)

    def take_facts(self) -> str:
        """Return the facts of the current batch, and start the next batch."""
        facts = "\n".join(self._pending_facts)
        self._pending_facts.clear()
        self.step += 1
        return facts

    def format_source(self) -> str:
        """Return the templates and rules, without the facts."""
        sections = [section for name in self._template_names for section in load_template(name)]
        sections += [ProgramSection(BASE_PART, rules) for rules in self._extra_rules]
        if self._is_incremental:
            return "\n".join(f"#program {section.part}.\n{section.rules}" for section in sections)
        return "\n".join(section.rules for section in sections)
