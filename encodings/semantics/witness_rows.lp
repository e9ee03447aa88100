% A stronger necessary condition for reachable.lp, over the CPT rows of cpt_slots.lp. The last flip of a differing
% attribute uses some row, its witness, which prefers the goal value to another. The witness agrees with the source
% outcome except in free slots, whose parents change on the way. Only a differing attribute or its descendant changes.

#program step(t).
goal_value(t,Query,X,Outcome,A) :- checked(t,Query), differs(Query,X,Flip), flip(_,Flip,X,Outcome,A,_).
goal_value(t,Query,X,Outcome,B) :- checked(t,Query), differs(Query,X,Flip), flip(_,-Flip,X,Outcome,_,B).
agrees(t,Query,X) :- checked(t,Query), domain_size(X,_), not differs(Query,X,_).

{ changes(Query,X) } :- agrees(t,Query,X).
:- agrees(t,Query,X), changes(Query,X), not reaches(Ancestor,X) : differs(Query,Ancestor,_).

{ free_slot(Query,X,Slot) } :- goal_value(t,Query,X,_,_), slot(X,Slot).
:- checked(t,Query), free_slot(Query,X,Slot), not used_slot(X,Slot).
:- agrees(t,Query,Parent), free_slot(Query,X,Slot), slot_parent(X,Slot,Parent), not changes(Query,Parent).

{ witness(Query,X,Row) } :- goal_value(t,Query,X,_,_), cpt_row(X,Row).
:- goal_value(t,Query,X,_,_), reachable(Query), not witness(Query,X,Row) : cpt_row(X,Row).
:- goal_value(t,Query,X,_,Goal), witness(Query,X,Row), not prefers(X,Row,Goal,Other) : value_pair(X,Goal,Other).
:- goal_value(t,Query,X,Outcome,_), witness(Query,X,Row), row_digit(X,Row,Slot,Digit),
   not slot_value(X,Outcome,Slot,Digit), not free_slot(Query,X,Slot).
