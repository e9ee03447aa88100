% Lazy CPTs, for classes whose dense CPTs are too large. Flips are unconstrained until a nogood relates them.
% A nogood is an assignment to flips of X that no single order satisfies, so a parent must distinguish their contexts.
% Facts: nogood(t,Id,X), nogood_positive(Id,Flip), nogood_negative(Id,Flip), distinguishing_parent(Id,Parent).

{ has_cpt(X) } :- flippable(X).

#program step(t).
{ improves(Flip) } :- flip(t,Flip,_,_,_,_).
improves(-Flip) :- flip(t,Flip,_,_,_,_), not improves(Flip), complete.
:- flip(t,Flip,X,_,_,_), improves(Flip), not has_cpt(X).

:- nogood(t,Id,X), improves(Flip) : nogood_positive(Id,Flip); not improves(Flip) : nogood_negative(Id,Flip);
   not arc(Parent,X) : distinguishing_parent(Id,Parent).
