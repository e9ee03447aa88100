"""A weekend's duty roster in clingo: the head nurse's preferences, under the ward's staffing rules."""

import cpsolve
from cpsolve.planning import Asp, best_feasible, undominated_feasible

net = cpsolve.parse_net("""
lead: ana > ben > cai
own_night: none > friday > saturday > sunday
agency: no > yes  if lead = ana
agency: no > yes  if lead = ben
agency: yes > no  if lead = cai
training: saturday > sunday > skipped  if agency = yes
training: sunday > skipped > saturday  if agency = no
""")

ROSTER_PROGRAM = """
day(friday; saturday; sunday).  next(friday, saturday; saturday, sunday).
nurse(me; ana; ben; cai; dev).  away(ben, sunday; dev, friday; cai, friday).
required(early, 2; night, 1).

1 { agency(yes; no) } 1.
1 { training(saturday; sunday; skipped) } 1.
1 { lead(ana; ben; cai) } 1.
staff(N) :- nurse(N).
staff(temp) :- agency(yes).

K { works(N, D, S) : staff(N) } K :- day(D), required(S, K).
:- works(N, D, _), away(N, D).
:- works(N, D, early), works(N, D, night).
:- works(N, D, night), next(D, E), works(N, E, _).          % a day of rest after a night
:- staff(N), 3 { works(N, D, S) }.                          % at most two shifts
:- lead(N), not works(N, saturday, early).
:- lead(ana), works(ana, _, night).
:- works(dev, _, night).                                    % still in training
:- training(D), works(N, D, _), N = (cai; dev).             % both attend it

own_night(D) :- works(me, D, night).
own_night(none) :- not works(me, _, night).
#minimize { 1, D, S : works(temp, D, S) }.
#show works/3.
"""

constraints = Asp(ROSTER_PROGRAM)  # With no binding, the value ana of lead is the atom lead(ana).

best = best_feasible(net, constraints)
print(f"Best: {best}")
print("  " + " ".join(map(str, best.solution)))
assert best.outcome["lead"] == "ana"

print("All undominated feasible outcomes:")
for choice in undominated_feasible(net, constraints):
    print(f"  {choice}")

print(f"Without agency staff: {best_feasible(net, constraints, given={'agency': 'no'})}")
