% Implicative semantics for true labels, eagerly: a flipping sequence leads from outcome Start to outcome Goal.
% Facts: required_flip(Comparison,Flip), required_path(Comparison,Start,Goal), outcome(Outcome,Component),
% transition(Outcome,Flip,Next). A component holds the outcomes with the same values of the context attributes.

% For a swap, or in a separable net, the sequence consists of known flips.
:- required_flip(Comparison,Flip), not improves(Flip), not dropped(Comparison).

% Otherwise reaches_goal(_,Goal) is chosen within the component, and each true atom needs an improving transition.
% An acyclic net has no cycle of improving flips, so this support is well-founded.
{ reaches_goal(Outcome,Goal) } :- required_path(_,_,Goal), outcome(Goal,Component), outcome(Outcome,Component).
has_improving_step(Outcome,Goal) :- reaches_goal(Next,Goal), transition(Outcome,Flip,Next), improves(Flip).
:- reaches_goal(Outcome,Goal), Outcome != Goal, not has_improving_step(Outcome,Goal).
:- required_path(Comparison,Start,Goal), not reaches_goal(Start,Goal), not dropped(Comparison).
