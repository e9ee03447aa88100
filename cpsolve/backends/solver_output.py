"""Parsers for the models that external solvers return or print.

Each parser takes an `answer`: text, bytes, or an iterable of lines or values. If there are several models, it returns
the last one, which is the best one of an anytime solver. The parsers do not verify the model.
"""

import json
import re
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any

import clingo
import numpy as np

from cpsolve.errors import InputError

_INTEGER_TYPES = (Integral, np.bool_)
_NO_MODEL_STATUS = re.compile(
    r"(?:s |status: )?(UNSAT(?:ISFIABLE)?|UNKNOWN|INDET(?:ERMINATE)?|INFEASIBLE|MODEL_INVALID)"
)
_MODEL_STATUS = re.compile(r"(?:s )?(?:SAT(?:ISFIABLE)?|OPTIMUM FOUND)")
_DIMACS_METADATA = re.compile(r"c.*|[so](?:\s.*)?")
_INTEGER = re.compile(r"-?[0-9]{1,18}")
_BIT_STRING = re.compile(r"[01]+")
_CPSAT_SOLUTION = re.compile(r"solution:\s*\[?([-0-9,\s]*)\]?")
_CLINGO_MODEL_HEADER = re.compile(r"Answer: [0-9]+.*|ANSWER")
_CLINGO_METADATA = re.compile(r"%.*|Optimization ?:.*")
_CLINGO_ATOM = re.compile(r'(?:"(?:\\.|[^"\\])*"|\S)+')


def parse_dimacs_model(answer: object, variable_count: int) -> set[int]:
    """Return the true variables in a list of literals, in `v` lines, or in a MiniSat result file."""
    lines = _split_lines(answer, _INTEGER_TYPES)
    tokens = _find_last_value_block(lines)
    if tokens is None:
        _reject_no_model_status(lines)
        model_lines = [
            line for line in lines if not (_DIMACS_METADATA.fullmatch(line) or _MODEL_STATUS.fullmatch(line))
        ]
        if lines and not model_lines:
            raise InputError("the solver's output has no model: expected a line that starts with 'v'")
        tokens = " ".join(model_lines).split()
    bits = _find_bit_string(tokens, variable_count)
    if bits is not None:
        return {variable for variable, bit in enumerate(bits, 1) if bit == "1"}
    literals = set(_parse_integers(tokens, "a DIMACS literal"))
    true_variables = {literal for literal in literals if literal > 0}
    contradicted = [variable for variable in true_variables if -variable in literals]
    if contradicted:
        raise InputError(f"the assignment is not a model: it has both {min(contradicted)} and -{min(contradicted)}")
    return true_variables


def parse_cpsat_solution(answer: object, variable_count: int) -> set[int]:
    """Return the indices of the true variables in a list of indices or of 0/1 values, or in a `CpSolverResponse`."""
    lines = _split_lines(answer, _INTEGER_TYPES)
    _reject_no_model_status(lines)
    solution_fields = [match.group(1) for match in map(_CPSAT_SOLUTION.fullmatch, lines) if match]
    tokens = " ".join(solution_fields or lines).replace(",", " ").split()
    numbers = _parse_integers(tokens, "a CP-SAT variable index")
    # Only a list of values can repeat an entry.
    is_value_list = len(numbers) == variable_count > len(set(numbers)) and set(numbers) <= {0, 1}
    if solution_fields or is_value_list:
        return {index for index, value in enumerate(numbers) if value}
    return {index for index in numbers if index >= 0}  # A negative literal denotes a false variable.


def parse_answer_set(answer: object) -> set[str]:
    """Return the atoms in a list of symbols or strings, or in clingo's output in any of its formats."""
    lines = _split_lines(answer, (clingo.Symbol,), keep_empty=True)
    if next(filter(None, lines), "").startswith("{"):
        return _parse_clingo_json("\n".join(lines))
    headers = [index for index, line in enumerate(lines) if _CLINGO_MODEL_HEADER.fullmatch(line)]
    if headers:
        model_lines = lines[headers[-1] + 1 : headers[-1] + 2]
    else:
        _reject_no_model_status(lines)
        model_lines = [line for line in lines if not _CLINGO_METADATA.fullmatch(line)]
        status_index = next((index for index, line in enumerate(model_lines) if _MODEL_STATUS.fullmatch(line)), None)
        if status_index is not None:  # With --verbose=0, each line before the status is a model.
            model_lines = model_lines[:status_index][-1:]
    return {atom.removesuffix(".") for line in model_lines for atom in _CLINGO_ATOM.findall(line)}


def _split_lines(answer: object, value_types: tuple[type, ...], *, keep_empty: bool = False) -> list[str]:
    """Return the stripped lines of `answer`. Each element of one of the `value_types` becomes a line."""
    lines = []
    for element in _list_elements(answer):
        if isinstance(element, bytes):
            element = element.decode(errors="replace")
        if isinstance(element, str):
            lines += [line.strip() for line in element.removeprefix("\ufeff").removesuffix("\n").split("\n")]
        elif not isinstance(element, value_types):
            raise InputError(f"{reprlib.repr(element)} in the model is not a variable of the exported format")
        else:
            lines.append(_format_value(element))
    return lines if keep_empty else list(filter(None, lines))


def _list_elements(answer: Any) -> list[Any]:
    if isinstance(answer, str | bytes):
        return [answer]
    if not isinstance(answer, Mapping):
        # CP-SAT's repeated fields are iterable only through `__getitem__`, which `Iterable` does not detect.
        with suppress(TypeError):
            return list(answer)
    raise InputError(f"expected a list of true variables or the solver's output text, not {reprlib.repr(answer)}")


def _format_value(value: Any) -> str:
    return str(value if isinstance(value, clingo.Symbol) else int(value))


def _reject_no_model_status(lines: list[str]) -> None:
    for line in lines:
        if match := _NO_MODEL_STATUS.fullmatch(line):
            raise InputError(f"the solver's output has no model: its status is {match.group(1)}")


def _find_last_value_block(lines: list[str]) -> list[str] | None:
    """Return the tokens of the last model in the `v` lines, or None if there is no such line."""
    block: list[str] | None = None
    is_block_open = False
    for line in lines:
        prefix, *tokens = line.split()
        if prefix == "v":
            if block is None or not is_block_open or _starts_new_model(block, tokens):
                block = []
            block += tokens
            is_block_open = True
        elif block is not None and is_block_open and _INTEGER.fullmatch(prefix):
            block += [prefix, *tokens]  # A wrapped line.
        elif prefix in ("s", "o"):
            is_block_open = False
    return block


def _starts_new_model(block: list[str], tokens: list[str]) -> bool:
    """Return whether `tokens` follow a terminated model, or assign the first variable of `block` again."""
    if not block or not tokens:
        return False
    return block[-1] == "0" or tokens[0].lstrip("-") == block[0].lstrip("-")


def _find_bit_string(tokens: list[str], variable_count: int) -> str | None:
    """Return the values in the format of the MaxSAT Evaluation 2020, or None if `tokens` are literals."""
    if not tokens or not all(map(_BIT_STRING.fullmatch, tokens)):
        return None
    bits = "".join(tokens)
    if len(bits) == variable_count:
        return bits
    # Without a header, a solver omits unused variables at the end. It may also append its own.
    last = tokens[-1]
    is_literal = last == "0" or (last[0] == "1" and len(last) <= len(str(variable_count)))
    return None if is_literal else last


def _parse_integers(tokens: list[str], description: str) -> list[int]:
    for token in tokens:
        if not _INTEGER.fullmatch(token):
            raise InputError(f"{reprlib.repr(token)} in the model is not {description}")
    return list(map(int, tokens))


def _parse_clingo_json(text: str) -> set[str]:
    try:
        document = json.loads(text)
        witnesses = [witness for call in document["Call"] for witness in call.get("Witnesses", [])]
        if witnesses:
            return set(map(str, witnesses[-1]["Value"]))
        status = document["Result"]
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        raise InputError("the model is not valid JSON output of clingo (--outf=2)") from None
    raise InputError(f"the solver's output has no model: its status is {status}")
