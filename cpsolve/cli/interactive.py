"""The terminal dialog of an interview."""

import shutil
import sys
import textwrap
from enum import Enum
from pathlib import Path

from cpsolve.cli.console import print_line, write_text
lazy from cpsolve.elicitation import Interview, Question


class _UserAction(Enum):
    """What a line of input requests. The value is its name in the prompt."""

    PREFER_FIRST = "first"
    PREFER_SECOND = "second"
    NO_PREFERENCE = "no preference"
    SKIP = "skip"
    UNDO = "undo"
    QUIT = "quit"


_CHOICE_ACTIONS = (_UserAction.PREFER_FIRST, _UserAction.PREFER_SECOND)
_CHOICE_KEY_PAIRS = (("1", "2"), ("a", "b"), ("x", "y"))
_SHORTCUTS = {"n": _UserAction.NO_PREFERENCE, "s": _UserAction.SKIP, "u": _UserAction.UNDO, "q": _UserAction.QUIT}
_COMMAND_WORDS = {
    **_SHORTCUTS,
    **{action.value: action for action in _SHORTCUTS.values()},
    **dict.fromkeys(("none", "neither", "="), _UserAction.NO_PREFERENCE),
    "back": _UserAction.UNDO,
    "exit": _UserAction.QUIT,
}
_PROGRESS_BAR_WIDTH = 20
_NO_BREAK_SPACE = "\xa0"


def print_message(text: str) -> None:
    """Print a line of the dialog to standard error, which leaves standard output to the result."""
    print_line(text, error=True)


def run_question_loop(interview: Interview, session_path: Path) -> None:
    """Ask until the interview ends or the user quits, and save it to `session_path` after each answer."""
    previous_question: Question | None = None
    while True:
        question = interview.ask()
        if question:
            _print_question(question, previous_question, interview)
            action = _read_action(question.values)
        else:
            action = _read_final_action(interview)
        if action is _UserAction.QUIT:
            return
        _apply_action(interview, action)
        interview.save(session_path)
        previous_question = question


def _apply_action(interview: Interview, action: _UserAction) -> None:
    match action:
        case _UserAction.UNDO:
            undone_answer = interview.undo()
            print_message(f"Taken back: {undone_answer}" if undone_answer else "There is nothing to undo.")
        case _UserAction.SKIP:
            interview.skip()
        case _UserAction.NO_PREFERENCE:
            interview.tell(None)
        case _:
            interview.tell(action is _UserAction.PREFER_FIRST)


def _print_question(question: Question, previous_question: Question | None, interview: Interview) -> None:
    if question.conflict and not (previous_question and previous_question.conflict == question.conflict):
        print_message("\nThese answers do not fit together in the class assumed:")
        for answer in question.conflict:
            print_message(f"  {answer}")
        print_message("Please answer again. If nothing changes, one of them is overruled.")
    finished_count, total_count = interview.progress
    bar = ("#" * (_PROGRESS_BAR_WIDTH * finished_count // total_count)).ljust(_PROGRESS_BAR_WIDTH, ".")
    print_message(f"\nQuestion {interview.questions + 1}  [{bar}]  attribute {finished_count + 1} of {total_count}")
    if question.given:
        print_message(_format_conditions(question, previous_question))
    print_message(f"For {question.attribute}, which do you prefer?")
    for key, value in zip(_select_choice_keys(question.values), question.values):
        print_message(f"  {key}) {value}")


def _format_conditions(question: Question, previous_question: Question | None) -> str:
    """Wrap the question's context, and mark what changed since the previous question on the same attribute."""
    previous_given = question.given
    if previous_question and previous_question.attribute == question.attribute:
        previous_given = previous_question.given
    conditions = []
    for name, value in question.given.items():
        marker = "" if previous_given[name] == value else "*"
        # No-break spaces keep each condition on one line.
        conditions.append(f"{marker}{name} = {value}".replace(" ", _NO_BREAK_SPACE))
    text = f"Suppose that {', '.join(conditions)}."
    if previous_given != question.given:
        text += f"  (*{_NO_BREAK_SPACE}changed)"
    wrapped = textwrap.fill(text, shutil.get_terminal_size().columns, subsequent_indent="  ", break_on_hyphens=False)
    return wrapped.replace(_NO_BREAK_SPACE, " ")


def _select_choice_keys(values: tuple[str, str]) -> tuple[str, str]:
    """Return a key for each value that cannot be mistaken for one of the values."""
    folded_values = {value.casefold() for value in values}
    return next(keys for keys in _CHOICE_KEY_PAIRS if folded_values.isdisjoint(keys))


def _read_action(values: tuple[str, str]) -> _UserAction:
    """Prompt until the input is a key, a value or a command. The end of input means quit."""
    keys = _select_choice_keys(values)
    actions = _COMMAND_WORDS.copy()
    folded_values = [value.casefold() for value in values]
    if folded_values[0] != folded_values[1]:
        actions.update(zip(folded_values, _CHOICE_ACTIONS))  # A value such as the size "S" overrides a shortcut.
    actions.update(zip(keys, _CHOICE_ACTIONS))
    hints = [
        f"{shortcut} = {action.value}" if actions[shortcut] is action else action.value
        for shortcut, action in _SHORTCUTS.items()
    ]
    prompt = f"{', '.join([*keys, *hints])}: "
    while (line := _read_line(prompt)) is not None:
        if line in values:
            return _CHOICE_ACTIONS[values.index(line)]
        if line.casefold() in actions:
            return actions[line.casefold()]
        print_message(f"Please type {keys[0]}, {keys[1]}, a value or one of the commands.")
    return _UserAction.QUIT


def _read_final_action(interview: Interview) -> _UserAction:
    """Offer a user at a terminal the chance to undo the last answer."""
    if not interview.questions or not sys.stdin.isatty():
        return _UserAction.QUIT
    line = _read_line("\nThat is all. Enter to finish, u to undo: ") or ""
    return _UserAction.UNDO if _COMMAND_WORDS.get(line.casefold()) is _UserAction.UNDO else _UserAction.QUIT


def _read_line(prompt: str) -> str | None:
    """Return a stripped line of input, or None at the end of input. Undecodable input counts as an empty line."""
    write_text(prompt, error=True)
    try:
        line = sys.stdin.readline()
    except UnicodeDecodeError:
        return ""
    if not line or not sys.stdin.isatty():
        print_message(line.strip())  # No terminal has echoed the line and its line feed.
    return line.strip() if line else None
