import json
import pickle
import random
from pathlib import Path

import pytest

from cpsolve import Attributes, CPNet, InputError, LimitError, elicit
from cpsolve.elicitation import Interview
from cpsolve.model import HypothesisClass, Structure
from tests import oracle
from tests.elicitation.targets import answer_question, build_binary_net, build_swap_oracle

RELEASED_INTERVIEW = Path(__file__).parents[1] / "data" / "released" / "dinner.interview.json"
TEA = {"tea": ["black", "green"]}


def answer_randomly(rng, interview):
    """Return the last answer to each question that was not skipped, keyed by (attribute, values, *conditions)."""
    answers = {}
    while question := interview.ask():
        if rng.random() < 0.1:
            interview.skip()
        else:
            answer = rng.choice([True, False, None])
            answers[question.attribute, question.values, *question.given.items()] = answer
            interview.tell(answer)
    return answers


@pytest.mark.parametrize("structure", list(Structure))
def test_result_random_answers_is_in_class_and_lists_contradictions(structure):
    rng = random.Random(2)
    for _ in range(15):
        attributes = Attributes.from_sizes([rng.choice([2, 3, 4]) for _ in range(4)])
        interview = Interview(attributes, structure, checks=2)
        answers = answer_randomly(rng, interview)
        result = interview.result()
        net_oracle = build_swap_oracle(result.net.to_dict())
        contradiction_count = sum(
            net_oracle(*(dict(conditions) | {name: value} for value in values)) != answer
            for (name, values, *conditions), answer in answers.items()
        )
        assert result.net in HypothesisClass.from_options(attributes, structure, max_parents=2, partial=True)
        assert len(result.contradicted) == contradiction_count
        assert Interview.from_dict(interview.to_dict()).result() == result


def test_ask_after_wrong_answer_shows_conflict_and_recovers():
    document = build_binary_net(5, {0: [3]})
    swap_oracle = build_swap_oracle(document)
    interview = Interview(document["attributes"], "tree", checks=6)
    conflicts = []
    while question := interview.ask():
        conflicts += question.conflict
        is_wrong = interview.questions == 1
        interview.tell(answer_question(swap_oracle, question) != is_wrong)
    assert conflicts
    assert interview.result().net == CPNet.from_dict(document)
    assert interview.result().identified


def test_from_dict_wider_class_reuses_answers():
    document = build_binary_net(5, {0: [1, 3]})
    swap_oracle = build_swap_oracle(document)
    narrow = Interview(document["attributes"], max_parents=1, checks=6)
    narrow.query_oracle(swap_oracle)
    assert narrow.result().contradicted
    assert not narrow.result().identified
    assert "at most 1 parent each" in str(narrow.result())

    wide = Interview.from_dict(narrow.to_dict(), max_parents=2)
    wide.query_oracle(swap_oracle)
    assert wide.result().net == CPNet.from_dict(document)
    assert wide.result().identified
    assert wide.questions - narrow.questions < elicit(document["attributes"], swap_oracle, checks=6).questions


def test_save_and_undo_at_every_step_change_nothing(tmp_path):
    document = oracle.sample_net(random.Random(3), [3, 2, 2, 3], 2, partial=True)
    swap_oracle = build_swap_oracle(document)
    path = tmp_path / "saved.json"
    interview = Interview(document["attributes"])
    assert interview.undo() is None
    while question := interview.ask():
        assert not interview.result().identified
        interview.skip()
        assert interview.undo().question == question
        assert interview.ask() == question
        interview.tell(answer_question(swap_oracle, question))
        interview.save(path)
        interview = Interview.load(path)
    assert interview.result().net == CPNet.from_dict(document)
    assert interview.result().identified
    assert pickle.loads(pickle.dumps(interview)).result() == elicit(document["attributes"], swap_oracle)
    assert json.loads(path.read_text())["format"] == "cpsolve.interview/1"


def test_load_released_file_resumes_with_same_questions():
    interview = Interview.load(RELEASED_INTERVIEW)
    assert interview.to_dict() == json.loads(RELEASED_INTERVIEW.read_text())
    questions = []
    while question := interview.ask():
        questions.append((question.attribute, *question.given.values(), len(question.conflict)))
        interview.tell(preferred=True)
    # Recorded with version 0.1.0.
    assert questions == [
        ("main", "white", "cake", 3),
        ("wine", "meat", "cake", 0),
        ("wine", "fish", "fruit", 0),
        ("dessert", "meat", "red", 0),
        ("dessert", "meat", "white", 0),
    ]
    assert interview.result().net.edges == [("dessert", "main")]


def test_from_dict_values_in_reverse_order_reverses_answer():
    entry = {"attribute": "tea", "values": ["green", "black"], "answer": "first"}
    assert str(Interview.from_dict({"attributes": TEA, "answers": [entry]}).result().net) == "tea: green > black"


def test_skip_every_question_identifies_nothing():
    interview = Interview(Attributes.from_sizes([2, 3, 2]))
    while interview.ask():
        interview.skip()
    result = interview.result()
    assert result.finished
    assert not result.identified
    assert result.skipped == result.questions
    assert not result.net.rules


def test_tell_without_pending_question_raises():
    with pytest.raises(InputError, match="no question"):
        Interview({"tea": ["black"]}).tell(preferred=True)


@pytest.mark.parametrize(
    ("attribute_count", "options", "message"),
    [(40, {"max_parents": None}, "lower max_parents"), (1001, {}, "not 1,001"), (2, {"checks": 1001}, "checks is")],
)
def test_interview_oversized_request_raises_limit_error(attribute_count, options, message):
    with pytest.raises(LimitError, match=message):
        Interview(Attributes.from_sizes([2] * attribute_count), **options)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"format": "cpsolve.interview/2"}, r"cpsolve\.interview/2"),
        ({"attributes": TEA, "answers": [{"attribute": "tea", "values": ["black", "red"]}]}, "answer 1: unknown value"),
        ({"attributes": TEA, "answers": [{"attribute": "tea", "values": ["black"]}]}, "answer 1: 'values' must be two"),
    ],
)
def test_from_dict_invalid_document_names_cause(document, message):
    with pytest.raises(InputError, match=message):
        Interview.from_dict(document)


def test_load_misspelled_option_suggests_name():
    with pytest.raises(InputError, match="did you mean 'max_parents'"):
        Interview.load(RELEASED_INTERVIEW, max_parent=2)
