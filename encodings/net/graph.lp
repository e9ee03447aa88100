% The dependency graph. arc(Parent,X): attribute Parent is a parent of attribute X.
% Facts: domain_size(X,Size), flippable(X), allowed_arc(Parent,X), required_arc(Parent,X), and the bounds that are set.

{ arc(Parent,X) } :- allowed_arc(Parent,X).
:- required_arc(Parent,X), not arc(Parent,X).

:- max_parents(Max), domain_size(X,_), Max+1 { arc(Parent,X) : allowed_arc(Parent,X) }.
:- max_children(Max), domain_size(Parent,_), Max+1 { arc(Parent,X) : allowed_arc(Parent,X) }.
:- max_edges(Max), Max+1 { arc(Parent,X) : allowed_arc(Parent,X) }.
:- max_tables(Max), Max+1 { has_cpt(X) : flippable(X) }.
