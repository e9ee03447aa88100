% Tie-breaking among nets of equal cost: first the fewest edges; then the fewest preferences in a partial net, or the
% orders closest to the data in a complete net.
% Fact tie_break_weight(X,A,B,Weight): how strongly the data prefer value A of X to value B.

#program ties.
#minimize { 1@1,Parent,X : arc(Parent,X) }.
#minimize { 1@0,X,Row,A,B : prefers(X,Row,A,B), not complete }.
#minimize { Weight@0,X,Row,A,B : tie_break_weight(X,A,B,Weight), prefers(X,Row,B,A), active_row(X,Row), complete }.
