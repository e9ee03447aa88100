"""A rover's day in unified-planning: the scientists' preferences, under a limited battery charge.

Needs the `planning` extra.
"""

import itertools

from unified_planning.shortcuts import Fluent, InstantaneousAction, Object, Problem, UserType

import cpsolve
from cpsolve.planning import Planning, undominated_feasible

net = cpsolve.parse_net("""
ice: sampled > missed
rock: sampled > missed
night: base > ridge  if ice = sampled
night: ridge > base  if ice = missed
""")

Location = UserType("Location")
Charge = UserType("Charge")
base, ridge, crater, cliff = locations = [Object(name, Location) for name in ("base", "ridge", "crater", "cliff")]
charges = [Object(f"charge{level}", Charge) for level in range(5)]
at = Fluent("at", location=Location)
sampled = Fluent("sampled", location=Location)
track = Fluent("track", start=Location, end=Location)
battery = Fluent("battery", charge=Charge)
drains = Fluent("drains", before=Charge, after=Charge)

drive = InstantaneousAction("drive", start=Location, end=Location, before=Charge, after=Charge)
for condition in (at(drive.start), track(drive.start, drive.end), battery(drive.before)):
    drive.add_precondition(condition)
drive.add_precondition(drains(drive.before, drive.after))
drive.add_effect(at(drive.start), value=False)
drive.add_effect(at(drive.end), value=True)
drive.add_effect(battery(drive.before), value=False)
drive.add_effect(battery(drive.after), value=True)

drill = InstantaneousAction("drill", site=Location)
drill.add_precondition(at(drill.site))
drill.add_effect(sampled(drill.site), value=True)

problem = Problem("rover")
problem.add_objects([*locations, *charges])
problem.add_actions([drive, drill])
for fluent in (at, sampled, track, battery, drains):
    problem.add_fluent(fluent, default_initial_value=False)
facts = [at(base), battery(charges[-1]), *(drains(high, low) for low, high in itertools.pairwise(charges))]
for start, end in ((base, ridge), (ridge, crater), (ridge, cliff), (cliff, crater)):
    facts += [track(start, end), track(end, start)]
for fact in facts:
    problem.set_initial_value(fact, value=True)

constraints = Planning(
    problem,
    {
        "ice": {"sampled": sampled(crater)},
        "rock": {"sampled": sampled(cliff)},
        "night": {"base": at(base), "ridge": at(ridge)},
    },
)

choices = list(undominated_feasible(net, constraints))
for choice in choices:
    print(choice)
    for step in choice.solution.actions:
        print(f"  {step}")
# Taking both samples and returning to base needs five drives, but the battery allows four.
assert [tuple(choice.outcome.values()) for choice in choices] == [
    ("sampled", "sampled", "ridge"),
    ("sampled", "missed", "base"),
]
