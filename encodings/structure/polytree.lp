% No undirected cycle: the edges have an acyclic orientation in which each attribute has out-degree at most 1.

adjacent(Parent,X) :- arc(Parent,X).
adjacent(X,Parent) :- arc(Parent,X).
{ oriented(Tail,Head) } :- adjacent(Tail,Head).
:- arc(Parent,X), not oriented(Parent,X), not oriented(X,Parent).
:- domain_size(Tail,_), 2 { oriented(Tail,Head) }.
#edge (undirected(Tail),undirected(Head)) : oriented(Tail,Head).
