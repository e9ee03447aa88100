% Dense CPTs over parent slots. Fact slot_layout(X,Count,Radix): X has Count slots, each unused or assigned a parent
% with at most Radix values. A row index is a number with Count digits in base Radix, one digit for each slot.

slot(X,1..Count) :- slot_layout(X,Count,_).
cpt_row(X,0..Radix**Count-1) :- slot_layout(X,Count,Radix).
row_digit(X,Row,Slot,Row/Radix**(Slot-1)\Radix) :- cpt_row(X,Row), slot(X,Slot), slot_layout(X,_,Radix).
first_digits(X,Row,Row\Radix,Row/Radix\Radix) :- cpt_row(X,Row), slot_layout(X,_,Radix).
value_pair(X,A,B) :- flippable(X), domain_size(X,Size), A = 0..Size-1, B = 0..Size-1, A != B.

% Symmetry breaking: the parents occupy the first slots in ascending order.
{ slot_parent(X,Slot,Parent) } :- slot(X,Slot), allowed_arc(Parent,X).
used_slot(X,Slot) :- slot_parent(X,Slot,_).
:- slot(X,Slot), 2 { slot_parent(X,Slot,Parent) : allowed_arc(Parent,X) }.
:- slot_parent(X,Slot,Parent), Slot > 1,
   not slot_parent(X,Slot-1,Previous) : allowed_arc(Previous,X), Previous < Parent.
:- slot_parent(X,_,Parent), not arc(Parent,X).
:- arc(Parent,X), not slot_parent(X,Slot,Parent) : slot(X,Slot).

% A row is active if each digit is a value of its slot's parent, or 0 for an unused slot. Inactive rows are fixed.
slot_domain(X,Slot,0) :- slot(X,Slot).
slot_domain(X,Slot,1..Size-1) :- slot_parent(X,Slot,Parent), domain_size(Parent,Size).
active_row(X,Row) :- cpt_row(X,Row), slot_domain(X,Slot,Digit) : row_digit(X,Row,Slot,Digit).
:- prefers(X,Row,A,B), A < B, not active_row(X,Row).
has_cpt(X) :- prefers(X,Row,_,_), active_row(X,Row).

#program step(t).
% Facts: flip(t,Flip,X,Outcome,A,B), context(t,X,Outcome), outcome_value(Outcome,Parent,Value).
% improves(Flip): value A of X is preferred to value B in the context of Outcome.
slot_value(X,Outcome,Slot,Value) :- context(t,X,Outcome), outcome_value(Outcome,Parent,Value),
                                    slot_parent(X,Slot,Parent).
slot_value(X,Outcome,Slot,0) :- context(t,X,Outcome), slot(X,Slot), not used_slot(X,Slot).
slot_value(X,Outcome,Count+1..2,0) :- context(t,X,Outcome), slot_layout(X,Count,_).

% The first two slots are named, because a conditional literal grounds to an auxiliary atom unless it is empty.
{ improves(Flip) } :- flip(t,Flip,_,_,_,_).
:- flip(t,Flip,X,Outcome,A,B), first_digits(X,Row,First,Second), prefers(X,Row,A,B), not improves(Flip),
   slot_value(X,Outcome,1,First), slot_value(X,Outcome,2,Second),
   slot_value(X,Outcome,Slot,Digit) : row_digit(X,Row,Slot,Digit), Slot > 2.
:- flip(t,Flip,X,Outcome,A,B), first_digits(X,Row,First,Second), not prefers(X,Row,A,B), improves(Flip),
   slot_value(X,Outcome,1,First), slot_value(X,Outcome,2,Second),
   slot_value(X,Outcome,Slot,Digit) : row_digit(X,Row,Slot,Digit), Slot > 2.

% In a complete net, the reverse flip -Flip needs no CPT lookup.
improves(-Flip) :- flip(t,Flip,_,_,_,_), not improves(Flip), complete.
