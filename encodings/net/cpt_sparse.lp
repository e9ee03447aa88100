% Sparse CPTs, for classes whose dense CPTs are too large. There is one row for each context that a flip refers to,
% and the solver chooses the context of each spare row. Every other context repeats one of these rows.
% Facts: spare_row(X,Row), witness_rows(Parent,X,Row,OtherRow), and the flip facts described in cpt_slots.lp.
% This template has no step part, so all flips must be in the first batch of facts.

cpt_row(X,Outcome) :- context(_,X,Outcome).
cpt_row(X,Row) :- spare_row(X,Row).
active_row(X,Row) :- cpt_row(X,Row).
row_value(X,Outcome,Parent,Value) :- context(_,X,Outcome), outcome_value(Outcome,Parent,Value), allowed_arc(Parent,X).
1 { picks(X,Row,Parent,0..Size-1) } 1 :- spare_row(X,Row), allowed_arc(Parent,X), domain_size(Parent,Size).
row_value(X,Row,Parent,Value) :- picks(X,Row,Parent,Value).

value_pair(X,A,B) :- flippable(X), domain_size(X,Size), A = 0..Size-1, B = 0..Size-1, A != B.
has_cpt(X) :- prefers(X,_,_,_).
improves(Flip) :- flip(_,Flip,X,Outcome,A,B), prefers(X,Outcome,A,B).
improves(-Flip) :- flip(_,Flip,X,Outcome,A,B), prefers(X,Outcome,B,A), complete.

% Two rows that agree on all parents are equal. In a total order, the pairs with A < B determine the others.
{ equal_rows(X,Row,OtherRow) } :- cpt_row(X,Row), cpt_row(X,OtherRow), Row < OtherRow.
:- cpt_row(X,Row), cpt_row(X,OtherRow), Row < OtherRow, not equal_rows(X,Row,OtherRow),
   not arc(Parent,X) : row_value(X,Row,Parent,Value), not row_value(X,OtherRow,Parent,Value).
dependent_pair(X,A,B) :- value_pair(X,A,B), A > B, complete.
:- equal_rows(X,Row,OtherRow), prefers(X,Row,A,B), not prefers(X,OtherRow,A,B), not dependent_pair(X,A,B).
:- equal_rows(X,Row,OtherRow), prefers(X,OtherRow,A,B), not prefers(X,Row,A,B), not dependent_pair(X,A,B).

% An arc with witness rows is not redundant: the two rows differ, and their contexts differ only in that parent.
:- witness_rows(Parent,X,Row,OtherRow), row_value(X,Row,OtherParent,Value),
   not row_value(X,OtherRow,OtherParent,Value), OtherParent != Parent.
relevant_parent(Parent,X) :- witness_rows(Parent,X,Row,OtherRow), prefers(X,Row,A,B), not prefers(X,OtherRow,A,B).
:- witness_rows(Parent,X,_,_), arc(Parent,X), not relevant_parent(Parent,X).
