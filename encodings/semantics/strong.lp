% Strong semantics, eagerly: dominance and the comparisons that are not dropped together have no cycle.
% Facts: sequence(Id,Start,Goal), sequence_flip(Id,Flip), comparison_arc(Comparison,Better,Worse).

improving_sequence(Id) :- sequence(Id,_,_), improves(Flip) : sequence_flip(Id,Flip).
#edge (outcome(Start),outcome(Goal)) : sequence(Id,Start,Goal), improving_sequence(Id).
#edge (outcome(Worse),outcome(Better)) : comparison_arc(Comparison,Better,Worse), not dropped(Comparison).
