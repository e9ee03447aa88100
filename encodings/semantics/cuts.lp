% A cut is a set of flips that violates some comparisons if all of them improve: a flipping sequence against one
% comparison (weak semantics, or a false label), or the sequences that close a cycle through several (strong semantics).
% Facts: cut(t,Cut), cut_flip(Cut,Flip), cut_comparison(Cut,Comparison).

#program step(t).
:- cut(t,Cut), improves(Flip) : cut_flip(Cut,Flip); not dropped(Comparison) : cut_comparison(Cut,Comparison).
