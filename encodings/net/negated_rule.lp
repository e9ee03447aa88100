% The net violates one rule: in some CPT row of X that meets the rule's conditions, value A is not preferred to B.
% Facts: negated_rule(X,A,B), rule_condition(Parent,Value). Requires cpt_slots.lp.

excluded_row(X,Row) :- negated_rule(X,_,_), rule_condition(Parent,Value),
                       slot_parent(X,Slot,Parent), row_digit(X,Row,Slot,Digit), Digit != Value.
rule_violated :- negated_rule(X,A,B), active_row(X,Row), not excluded_row(X,Row), not prefers(X,Row,A,B).
:- not rule_violated.
