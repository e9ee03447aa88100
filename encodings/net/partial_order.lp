% Every CPT row is a strict partial order. prefers(X,Row,A,B): value A of X is preferred to value B in Row.

{ prefers(X,Row,A,B) } :- cpt_row(X,Row), value_pair(X,A,B), active_row(X,Row).
:- prefers(X,Row,A,B), prefers(X,Row,B,C), not prefers(X,Row,A,C).
