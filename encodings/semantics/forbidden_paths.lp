% Weak semantics and false labels, eagerly: no flipping sequence leads from outcome Start to outcome Goal.
% reached_from(Start,_) is chosen within the component of Start, and must be closed under improving transitions.
% Facts: forbidden_path(Comparison,Start,Goal), and outcome/2 and transition/3 as in required_paths.lp.

{ reached_from(Start,Outcome) } :- forbidden_path(_,Start,_), outcome(Start,Component), outcome(Outcome,Component).
:- forbidden_path(_,Start,_), not reached_from(Start,Start).
:- reached_from(Start,Outcome), transition(Outcome,Flip,Next), improves(Flip), not reached_from(Start,Next).
:- forbidden_path(Comparison,Start,Goal), reached_from(Start,Goal), not dropped(Comparison).
