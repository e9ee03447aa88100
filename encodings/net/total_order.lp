% Every CPT row is a total order. prefers(X,Row,A,B): value A of X is preferred to value B in Row.

{ prefers(X,Row,A,B) } :- cpt_row(X,Row), value_pair(X,A,B), A < B.
prefers(X,Row,B,A) :- cpt_row(X,Row), value_pair(X,A,B), A < B, not prefers(X,Row,A,B).

% A tournament is transitive if it has no 3-cycle.
:- prefers(X,Row,A,B), prefers(X,Row,B,C), prefers(X,Row,C,A), A < B, A < C.
