"""Embed an interview in an application: one request at a time, with the state kept as JSON in between.

The traveller here is simulated.
"""

import json

from cpsolve.elicitation import Interview

HOLIDAYS = {
    "season": ["summer", "winter"],
    "place": ["coast", "mountains", "city"],
    "stay": ["tent", "hotel"],
    "travel": ["train", "car"],
}


def simulate_answer(question):
    """Return True for the question's first value, False for its second, None for no preference."""
    given = question.given
    if question.attribute == "season":
        ranking = ["summer", "winter"]
    elif question.attribute == "place":
        ranking = ["coast", "mountains", "city"] if given["season"] == "summer" else ["mountains", "city", "coast"]
    elif question.attribute == "stay":
        ranking = ["tent", "hotel"] if given["season"] == "summer" and given["place"] != "city" else ["hotel", "tent"]
    elif given["place"] == "coast":
        return None
    else:
        ranking = ["train", "car"] if given["place"] == "city" else ["car", "train"]
    first, second = question.values
    return ranking.index(first) < ranking.index(second)


saved_state = json.dumps(Interview(HOLIDAYS, max_parents=2).to_dict())
while True:
    # Each iteration stands for one request, which has only `saved_state`.
    interview = Interview.from_dict(json.loads(saved_state))
    question = interview.ask()
    if question is None:
        break
    interview.tell(simulate_answer(question))
    saved_state = json.dumps(interview.to_dict())

print(interview.result())
