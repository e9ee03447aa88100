"""Validation of a user's .lp files, and a rewriting that lets them read the net but not alter the templates."""

from collections.abc import Iterable
from enum import Enum, auto

import clingo
from clingo import ast

from cpsolve.compile.asp_text import STRING_SOURCE_NAME, MessageLog, check_syntax
from cpsolve.compile.templates import Signature
from cpsolve.errors import InputError, add_error_location, build_unknown_name_error
from cpsolve.io.text import read_text
from cpsolve.model import Attributes
from cpsolve.runtime.atomic_write import PathLike


class _ArgumentKind(Enum):
    ATTRIBUTE = auto()
    VALUE = auto()  # A value of the attribute in the first argument.


_NET_PREDICATES = {  # Defined in encodings/net/user_predicates.lp.
    "attribute": (_ArgumentKind.ATTRIBUTE,),
    "value": (_ArgumentKind.ATTRIBUTE, _ArgumentKind.VALUE),
    "edge": (_ArgumentKind.ATTRIBUTE, _ArgumentKind.ATTRIBUTE),
    "ancestor": (_ArgumentKind.ATTRIBUTE, _ArgumentKind.ATTRIBUTE),
    "has_table": (_ArgumentKind.ATTRIBUTE,),
    "sometimes": (_ArgumentKind.ATTRIBUTE, _ArgumentKind.VALUE, _ArgumentKind.VALUE),
    "always": (_ArgumentKind.ATTRIBUTE, _ArgumentKind.VALUE, _ArgumentKind.VALUE),
}
_USER_PREFIX = "user_"
_IGNORED_STATEMENT_TYPES = {
    ast.ASTType.Comment,
    ast.ASTType.ShowSignature,
    ast.ASTType.ShowTerm,
    ast.ASTType.Defined,
    ast.ASTType.Definition,  # The rewriter substitutes the constants.
}


def read_constraints(paths: Iterable[PathLike], attributes: Attributes) -> str:
    """Return the rewritten rules of all files, for the base part of a program. It is empty if they have no rule.

    Raises:
        InputError: A file is unreadable or invalid. The message names the file and line.
    """
    statements = [statement for path in paths for statement in _parse_file(path)]
    rewriter = _RuleRewriter(attributes, _collect_constants(statements))
    rules = []
    for statement in statements:
        with add_error_location(_format_location(statement)):
            if statement.ast_type is ast.ASTType.Rule:
                rules.append(rewriter(statement))
            elif statement.ast_type not in _IGNORED_STATEMENT_TYPES and str(statement) != "#program base.":
                raise InputError("only rules, constraints and #const can be added; the cost of a net is fixed")
    for (name, arity), location in rewriter.first_uses.items():
        if (name, arity) not in rewriter.defined_signatures:
            known = [f"{known_name}/{len(kinds)}" for known_name, kinds in _NET_PREDICATES.items()]
            raise InputError(f"{location}: {build_unknown_name_error('predicate', f'{name}/{arity}', known)}")
    _require_safe_rules(rules)
    return "\n".join(map(str, rules))


def _parse_file(path: PathLike) -> list[ast.AST]:
    source_name = str(path).encode(errors="backslashreplace").decode()  # clingo takes only valid UTF-8.
    with add_error_location(source_name):
        text = read_text(path)
    check_syntax(text, source_name)
    statements: list[ast.AST] = []
    ast.parse_string(text, statements.append)
    for statement in statements:
        begin, end = statement.location
        if begin.filename == STRING_SOURCE_NAME:
            statement.location = ast.Location(begin._replace(filename=source_name), end._replace(filename=source_name))
    return statements


def _format_location(statement: ast.AST) -> str:
    return f"{statement.location.begin.filename}: line {statement.location.begin.line}"


def _collect_constants(statements: list[ast.AST]) -> dict[str, ast.AST]:
    constants = {}
    for statement in statements:
        if statement.ast_type is ast.ASTType.Definition:
            if statement.name in constants:
                raise InputError(f"{_format_location(statement)}: the constant {statement.name} is defined twice")
            constants[statement.name] = statement.value
    return constants


def _require_safe_rules(rules: list[ast.AST]) -> None:
    """Raise an InputError for an unsafe variable, while the rules still have their source locations."""
    log = MessageLog()
    control = clingo.Control(["--warn=none"], logger=log.record)
    try:
        with ast.ProgramBuilder(control) as builder:
            for rule in rules:
                builder.add(rule)
        control.ground([])
    except RuntimeError as error:
        message = log.messages[0] if log.messages else str(error)
        location, separator, cause = " ".join(message.split()).partition(" error: ")
        raise InputError(location + separator + cause.replace(_USER_PREFIX, "")) from None


class _RuleRewriter(ast.Transformer):
    """Prefixes the user's predicates, substitutes constants, and turns bare names such as `wine` into strings.

    The names of the `visit_*` methods are clingo's. Their `is_head` argument says whether the rule derives the node.

    Attributes:
        defined_signatures: The user's predicates that occur in a head.
        first_uses: The location at which each of the user's predicates first occurs.
    """

    def __init__(self, attributes: Attributes, constants: dict[str, ast.AST]) -> None:
        self.defined_signatures: set[Signature] = set()
        self.first_uses: dict[Signature, str] = {}
        self._attributes = attributes
        self._value_names = dict.fromkeys(value for domain in attributes.domains for value in domain)
        self._known_names = {*attributes, *self._value_names}
        self._constants = constants
        self._constants_in_progress: set[str] = set()
        self._rule_location = ""

    def visit_Rule(self, rule: ast.AST) -> ast.AST:
        self._rule_location = _format_location(rule)
        return rule.update(head=self(rule.head, is_head=True), body=self.visit_sequence(rule.body, is_head=False))

    def visit_ConditionalLiteral(self, node: ast.AST, *, is_head: bool) -> ast.AST:
        condition = self.visit_sequence(node.condition, is_head=False)
        return node.update(literal=self(node.literal, is_head=is_head), condition=condition)

    def visit_Literal(self, node: ast.AST, *, is_head: bool) -> ast.AST:
        # A negated head derives nothing, because it is equivalent to a constraint.
        return node.update(atom=self(node.atom, is_head=is_head and node.sign == ast.Sign.NoSign))

    def visit_TheoryAtom(self, node: ast.AST, *, is_head: bool) -> ast.AST:
        raise InputError("theory atoms cannot be used")

    def visit_SymbolicAtom(self, node: ast.AST, *, is_head: bool) -> ast.AST:
        return node.update(symbol=self._rewrite_atom(node.symbol, is_head=is_head))

    def visit_SymbolicTerm(self, term: ast.AST, *, is_head: bool) -> ast.AST:
        if term.symbol.type is not clingo.SymbolType.Function or term.symbol.arguments:
            return term
        name = term.symbol.name
        if name in self._constants:
            return self._expand_constant(name)
        return term.update(symbol=clingo.String(name)) if name in self._known_names else term

    def visit_Function(self, term: ast.AST, *, is_head: bool) -> ast.AST:
        if term.external:
            raise InputError(f"the external function @{term.name} cannot be used")
        return term.update(**self.visit_children(term, is_head=False))

    def _expand_constant(self, name: str) -> ast.AST:
        """Return the value of a `#const`. If clingo substituted it, it would also apply to the templates."""
        if name in self._constants_in_progress:
            raise InputError(f"the constant {name} is defined by itself")
        self._constants_in_progress.add(name)
        value = self(self._constants[name], is_head=False)
        self._constants_in_progress.remove(name)
        return value

    def _rewrite_atom(self, atom: ast.AST, *, is_head: bool) -> ast.AST:
        if atom.ast_type is ast.ASTType.Pool:
            return atom.update(arguments=[self._rewrite_atom(member, is_head=is_head) for member in atom.arguments])
        if atom.ast_type is not ast.ASTType.Function:
            raise InputError("classical negation cannot be used; write 'not'")
        arguments = list(self.visit_sequence(atom.arguments, is_head=False))
        kinds = _NET_PREDICATES.get(atom.name)
        if kinds is None or len(kinds) != len(arguments):
            signature = atom.name, len(arguments)
            if is_head:
                self.defined_signatures.add(signature)
            self.first_uses.setdefault(signature, self._rule_location)
            return atom.update(name=_USER_PREFIX + atom.name, arguments=arguments)
        if is_head:
            raise InputError(f"{atom.name} describes the net and cannot be derived; require it with ':- not {atom}.'")
        names = [self._validate_name(argument, kind, arguments[0]) for argument, kind in zip(arguments, kinds)]
        return atom.update(arguments=names)

    def _validate_name(self, term: ast.AST, kind: _ArgumentKind, attribute_term: ast.AST) -> ast.AST:
        """Return a ground `term` as a string. A misspelled name would match nothing and disable its constraint."""
        if term.ast_type is ast.ASTType.Pool:
            return term.update(
                arguments=[self._validate_name(member, kind, attribute_term) for member in term.arguments]
            )
        name = _get_symbol_text(term)
        if name is None:
            return term
        attribute_name = _get_symbol_text(attribute_term)
        if kind is _ArgumentKind.ATTRIBUTE:
            self._attributes.get_index(name)
        elif attribute_name is not None:
            self._attributes.get_code(self._attributes.get_index(attribute_name), name)
        elif name not in self._value_names:
            raise build_unknown_name_error("value", name, self._value_names)
        return term.update(symbol=clingo.String(name))


def _get_symbol_text(term: ast.AST) -> str | None:
    """Return the text of a string, number or constant, or None for any other term."""
    if term.ast_type is not ast.ASTType.SymbolicTerm:
        return None
    return term.symbol.string if term.symbol.type is clingo.SymbolType.String else str(term.symbol)
