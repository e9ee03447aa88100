% The net is in minimal form: each parent changes some CPT row. Each net then has exactly one assignment to arc/2 and
% prefers/4. Requires cpt_slots.lp.

% The row whose digit for Slot is 0, and which is otherwise equal to Row.
base_row(X,Slot,Row,Row-Digit*Radix**(Slot-1)) :- row_digit(X,Row,Slot,Digit), Digit > 0, slot_layout(X,_,Radix).
independent_pair(X,A,B) :- value_pair(X,A,B), A < B.
independent_pair(X,A,B) :- value_pair(X,A,B), not complete.

relevant_slot(X,Slot) :- base_row(X,Slot,Row,BaseRow), active_row(X,Row), independent_pair(X,A,B),
                         prefers(X,Row,A,B), not prefers(X,BaseRow,A,B).
relevant_slot(X,Slot) :- base_row(X,Slot,Row,BaseRow), active_row(X,Row), independent_pair(X,A,B),
                         prefers(X,BaseRow,A,B), not prefers(X,Row,A,B).
:- used_slot(X,Slot), not relevant_slot(X,Slot).
