"""The assignment of one role to each column of a table, from which the schema is built."""

from collections.abc import Iterable, Sequence

from cpsolve.errors import InputError, build_unknown_name_error
from cpsolve.io.surveys.conventions import find_names
from cpsolve.io.surveys.options import SurveyOptions, split_entries
from cpsolve.io.tabular.categorical_table import CategoricalTable
from cpsolve.io.tabular.column import Column
from cpsolve.io.tabular.names import compute_name_key, match_name, select_names
from cpsolve.model.schema import ColumnRole, Role, SurveyLayout, SurveySchema


class RoleAssignment:
    """A table whose schema is being inferred.

    The options assign their roles first. The layout modules then assign roles to the `free_columns`.

    Attributes:
        table: The table. A layout with several tasks per row replaces it by one with a row for each task.
        options: The user's options.
        sources: For a column that a layout derived, the columns of the file that it came from.
        unresolved: For each role, the option entries that name no column. They may name a column group.
        notes: The assumptions to report in the schema.
    """

    def __init__(self, table: CategoricalTable, options: SurveyOptions, filter_columns: Iterable[str] = ()) -> None:
        self.table = table
        self.options = options
        self.sources: dict[str, list[str]] = {}
        self.unresolved: dict[Role, list[str]] = {}
        self.notes: list[str] = []
        self._header = list(table.columns)
        self._filter_columns = set(filter_columns)
        self._roles: dict[str, ColumnRole] = {}
        self._requested_keys = set(map(compute_name_key, split_entries(options.requested_attributes)))
        self._context_keys = set(map(compute_name_key, split_entries(options.context)))
        self._assign_options()

    def _assign_options(self) -> None:
        options = self.options
        for role, entries in (Role.ITEM, options.ids), (Role.TASK, options.task):
            for name in select_names(entries, self._header):
                self._require_free(name, role)
                self.assign_role(name, role)
        # The respondent may also be listed under task, since the two identify a task together.
        for role, entry in (
            (Role.RESPONDENT, options.respondent),
            (Role.WEIGHT, options.weight),
            (Role.COUNT, options.count),
        ):
            if entry:
                name = self.table.get_column(entry).name
                if self.get_role(name) is not Role.TASK or role is not Role.RESPONDENT:
                    self._require_free(name, role)
                self.assign_role(name, role)
        for role, entries in (
            (Role.CHOICE, options.choice),
            (Role.RANK, options.rank),
            (Role.SCORE, [options.score] if options.score else []),
            (Role.AVAILABILITY, options.availability),
            (Role.IGNORED, options.ignore),
        ):
            for entry in entries:
                self._assign_entry(entry, role)

    def _assign_entry(self, entry: str, role: Role) -> None:
        parts = [entry] if match_name(entry, self._header) else split_entries([entry])
        for part in parts:
            if ".." not in part and match_name(part, self._header) is None:
                self.unresolved.setdefault(role, []).append(part)
                continue
            for name in select_names([part], self._header):
                self._require_free(name, role)
                self.assign_role(name, role)

    def _require_free(self, name: str, role: Role) -> None:
        if self.get_role(name) not in (None, role):
            raise InputError(f"the column {name!r} is given as both {self.get_role(name)} and {role}")

    def require_resolved(self, *roles: Role) -> None:
        """Raise an `InputError` if an option for one of `roles` names nothing that exists."""
        for role in roles:
            if self.unresolved.get(role):
                raise build_unknown_name_error("column", self.unresolved[role][0], self._header)

    def resolve_entry(self, role: Role, known: Iterable[str]) -> list[str]:
        """Return the names in `known` that the unresolved entries of `role` mean, and mark those as resolved."""
        known = list(known)
        matches = {entry: match_name(entry, known) for entry in self.unresolved.get(role, ())}
        self.unresolved[role] = [entry for entry, name in matches.items() if name is None]
        return [name for name in matches.values() if name is not None]

    @property
    def free_columns(self) -> list[str]:
        """The columns that have no role yet."""
        return [name for name in self.table.columns if name not in self._roles]

    def is_requested(self, name: str) -> bool:
        """Return whether the options declare `name` to be an attribute of the alternatives."""
        return compute_name_key(name) in self._requested_keys

    def find_candidates(self, keys: frozenset[str]) -> list[str]:
        """Return the free columns with one of the name `keys` that the options do not declare to be attributes."""
        return self.exclude_requested(find_names(self.free_columns, keys))

    def exclude_requested(self, names: Iterable[str]) -> list[str]:
        """Return the entries of `names` that the options declare neither as attributes nor as context."""
        declared_keys = self._requested_keys | self._context_keys
        return [name for name in names if compute_name_key(name) not in declared_keys]

    def release_names(self, attribute_names: Iterable[str]) -> None:
        """Record that options which name these attributes mean column groups, such as weight_A and weight_B."""
        self._requested_keys -= set(map(compute_name_key, attribute_names))

    def assign_role(self, name: str, role: Role, attribute: str | None = None, alternative: str | None = None) -> None:
        """Give `role` to the column `name`, and to the columns that it was derived from."""
        for source in [name, *self.sources.get(name, ())]:
            self._roles[source] = ColumnRole(source, role, attribute, alternative)

    def assign_unique(self, candidates: Sequence[str], role: Role) -> None:
        """Give `role` to the only candidate, if there is one. Several candidates are an `InputError`."""
        if len(candidates) > 1:
            option = "ignore" if role is Role.LABEL else role
            raise InputError(
                f"both {candidates[0]!r} and {candidates[1]!r} could be the {role}; name one in the option {option}"
            )
        for name in candidates:
            self.assign_role(name, role)

    def get_role(self, name: str) -> Role | None:
        """Return the role of the column `name`, or None if it is free."""
        return self._roles[name].role if name in self._roles else None

    def get_names(self, *roles: Role) -> list[str]:
        """Return the table's columns that have one of `roles`, in the order of assignment."""
        return [name for name, entry in self._roles.items() if entry.role in roles and name in self.table.columns]

    def get_column(self, role: Role) -> Column | None:
        """Return the first column that has `role`, or None."""
        names = self.get_names(role)
        return self.table.columns[names[0]] if names else None

    def build_schema(self, layout: SurveyLayout, alternatives: Sequence[str]) -> SurveySchema:
        """Return the schema. The columns that are still free are ignored."""
        columns = []
        for name in self._header:
            default_role = Role.FILTER if name in self._filter_columns else Role.IGNORED
            columns.append(self._roles.get(name, ColumnRole(name, default_role)))
        return SurveySchema(layout, tuple(columns), tuple(alternatives), tuple(self.notes))
