% The transitive closure of the graph. reaches(Source,X): a directed path leads from Source to X.
% A recursive definition is not tight, so the relation is chosen and then constrained in both directions.
% This is exact in an acyclic graph.

may_reach(Source,X) :- allowed_arc(Source,X).
may_reach(Source,X) :- may_reach(Source,Parent), allowed_arc(Parent,X), Source != X.

{ reaches(Source,X) } :- may_reach(Source,X).
reaches_via(Parent,Parent,X) :- arc(Parent,X).
reaches_via(Source,Parent,X) :- reaches(Source,Parent), arc(Parent,X), Source != X.
:- reaches_via(Source,_,X), not reaches(Source,X).
:- reaches(Source,X), not reaches_via(Source,Parent,X) : allowed_arc(Parent,X).
:- reaches(Source,X), reaches(X,Source), Source < X.
