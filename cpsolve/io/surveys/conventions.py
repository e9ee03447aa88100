"""The column names, labels and answers that survey tools and analysts conventionally use.

A name only proposes a role. The modules that assign roles check each proposal against the cells.
"""

import re
from collections.abc import Iterable

from cpsolve.io.tabular import cells
from cpsolve.io.tabular.names import compute_name_key, fold_text, split_words

_IDENTIFIER_SUFFIXES = ("id", "no", "nr", "num", "number", "#")


def _spell_identifiers(words: str, *, require_suffix: bool = False) -> frozenset[str]:
    """Return the name keys of the space-separated `words` as identifiers: "user", "userid", "iduser", ..."""
    suffixes = _IDENTIFIER_SUFFIXES if require_suffix else ("", *_IDENTIFIER_SUFFIXES)
    keys = [word + suffix for word in words.split() for suffix in suffixes]
    return frozenset(keys) | {f"id{word}" for word in words.split()}


def _split_vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


RESPONDENT_NAMES = _spell_identifiers("respondent resp participant person voter subject user individual case")
# Unlike "case" or "subject", these are hardly ever the name of an attribute.
UNAMBIGUOUS_RESPONDENT_NAMES = _spell_identifiers("respondent resp participant person voter") | _spell_identifiers(
    "subject user individual case response sysresp", require_suffix=True
)
SECONDARY_RESPONDENT_NAMES = (
    _spell_identifiers("sysresp customer consumer patient worker rater panelist subj indiv judge assessor annotator")
    | _spell_identifiers(
        "response household hh panel record ind student client member shopper employee", require_suffix=True
    )
    | _split_vocabulary("pid prolificpid respondentserial")
)
GENERIC_IDENTIFIER_NAMES = _split_vocabulary("id")
ROW_IDENTIFIER_NAMES = _spell_identifiers("row rowname rownames index") | GENERIC_IDENTIFIER_NAMES
TASK_NAMES = _spell_identifiers("task contest chid choiceset set question ques trial situation scenario")
SECONDARY_TASK_NAMES = (
    _spell_identifiers("obs observation choicesituation choicetask choiceoccasion occasion round cs idxchid")
    | _spell_identifiers("choice", require_suffix=True)
    | _split_vocabulary("gid qid")
)
POSITION_NAMES = _spell_identifiers("alternative alt profile option concept position idxalt")
SAWTOOTH_POSITION_NAMES = _spell_identifiers("concept")
ITEM_NAMES = _spell_identifiers("item")
CHOICE_NAMES = _split_vocabulary("choice chosen selected picked preferred winner answer")
SECONDARY_CHOICE_NAMES = _split_vocabulary(
    "response bought buy purchase purchased chose choose pick select selection decision depvar vote voted booked "
    "taken accepted won win y mode outcome"
)
RANK_NAMES = _split_vocabulary("rank ranking")
WEIGHT_NAMES = _split_vocabulary("weight weights")
BODY_MEASUREMENT_WORDS = _split_vocabulary("height bmi")
LABEL_NAMES = _split_vocabulary("label labels")
UNAVAILABILITY_KEYS = _split_vocabulary("unavail unavailable notavailable notoffered notshown outofstock soldout")
AVAILABILITY_KEYS = UNAVAILABILITY_KEYS | _split_vocabulary(
    "av avl avail available availability offered shown displayed instock"
)
# These name either a property of an alternative, such as a hotel's rating, or a second answer about it.
EVALUATION_WORDS = _split_vocabulary("rating ratings rated score liking likelihood rejected")
SIDE_LABELS = (("better", "worse"), ("winner", "loser"))
ALTERNATIVE_WORDS = _split_vocabulary("alt alternative option opt profile concept")
TASK_WORDS = _split_vocabulary("t task q question set round trial contest scenario cs card")
QUESTION_WORDS = _split_vocabulary("q question qid")
# In "price_mean" or "time_taken", the second word is not the label of an alternative.
SUMMARY_WORDS = _split_vocabulary("mean avg average median min max sum total sd diff difference taken spent paid stamp")
# In "has_car" or "car_owner", the other word describes the respondent.
OWNERSHIP_WORDS = _split_vocabulary("has have own owns owned owner ownership licence license")
DEMOGRAPHIC_WORDS = _split_vocabulary("age kid kids child children income gender sex hh household wave")
ATTRIBUTE_WORDS = _split_vocabulary(
    "price cost fare fee time duration wait distance headway frequency comfort quality size brand color colour "
    "seats tt co tc he hw ivt ovt"
)
TRAVEL_MODE_WORDS = _split_vocabulary("car bus train rail air plane walk bike cycle taxi metro tram pt transit")

# The columns of cpsolve's own pairs format.
TASK_INDEX_COLUMN = "task_index"
OBSERVATION_COUNT_COLUMN = "observation_count"
OPT_OUT_COLUMN = "is_opt_out"

_AVAILABILITY_FILLER_WORDS = _split_vocabulary("is was alt alternative option flag dummy sp rp")
_OPT_OUT_KEYS = _split_vocabulary("none neither nochoice optout nobuy nopurchase noneoption outsideoption outsidegood")
_OPT_OUT_PHRASE = re.compile(r"(?:none of|neither of|neither one|none:|i would(?: not|n't) (?:choose|buy))(?: .*)?")
_METADATA_KEY = re.compile(r"(?:start|end|recorded)date|recipient.+|location(?:latitude|longitude)")
_TIE_ANSWERS = {"both", "tie", "equal", "indifferent", "no preference"}
_POSITION_WORDS = _split_vocabulary(
    "left right middle center centre top bottom upper lower first second third fourth fifth last one two three four "
    "five ii iii iv vi better worse winner loser"
)


def find_names(names: Iterable[str], keys: frozenset[str]) -> list[str]:
    """Return the entries of `names` whose name key is in `keys`."""
    return [name for name in names if compute_name_key(name) in keys]


def find_choice_names(names: Iterable[str]) -> list[str]:
    """Return the entries of `names` that conventionally hold the choice."""
    names = list(names)
    prefixed = [name for name in names if compute_name_key(name).startswith(("chosen", "ischosen"))]
    return find_names(names, CHOICE_NAMES) or prefixed


def is_metadata_name(name: str) -> bool:
    """Return whether `name` is an identifier or a survey tool's own column, which describes no alternative."""
    key = compute_name_key(name)
    is_identifier = key in RESPONDENT_NAMES or key in SECONDARY_RESPONDENT_NAMES or key in TASK_NAMES
    return is_identifier or name.startswith("sys_") or bool(_METADATA_KEY.fullmatch(key))


def compute_availability_key(name: str) -> str:
    """Return the name key without words such as "is" and "flag", which add nothing to an availability flag's name."""
    return "".join(word for word in split_words(name) if word not in _AVAILABILITY_FILLER_WORDS)


def is_availability_name(name: str) -> bool:
    """Return whether `name`, such as "av" or "alt_available", states availability and has no label."""
    return compute_availability_key(name) in AVAILABILITY_KEYS


def is_position_label(label: str) -> bool:
    """Return whether `label` states only where an alternative was shown, as "A", "2", "left" and "alt1" do."""
    words = [word for word in split_words(label) if word not in ALTERNATIVE_WORDS]
    if len(words) != 1:
        return False
    is_letter = len(words[0]) == 1 and words[0].lower() != words[0].upper()
    return is_letter or words[0].isdecimal() or words[0] in _POSITION_WORDS


def is_opt_out_text(text: str) -> bool:
    """Return whether an answer, label or column name means "none of the alternatives"."""
    return compute_name_key(text) in _OPT_OUT_KEYS or bool(_OPT_OUT_PHRASE.fullmatch(fold_text(text)))


def is_undecided_answer(text: str) -> bool:
    """Return whether an answer is missing or a tie."""
    return cells.is_missing(text) or fold_text(text) in _TIE_ANSWERS
