% Implicative semantics for true labels, lazily. A query is a pair of outcomes. reachable(Query): a flipping sequence
% leads from the first to the second. An acyclic net has no cycle of improving flips, so support is well-founded and no
% horizon is needed. A query that is not yet expanded has only a necessary condition, which relaxes the problem.
% Facts: query(t,Query), requires_path(t,Comparison,Query), checked(t,Query), differs(Query,X,Flip), expanded(t,Query),
% successor(Query,X,Flip,Next).

#program step(t).
{ reachable(Query) } :- query(t,Query).
:- requires_path(t,Comparison,Query), not dropped(Comparison), not reachable(Query).

% The necessary condition: a differing attribute with no differing ancestor must improve.
:- checked(t,Query), reachable(Query), differs(Query,X,Flip), not improves(Flip),
   not reaches(Ancestor,X) : differs(Query,Ancestor,_).

% The expansion: some improving flip leads to a reachable query.
supported_by(Query,Next) :- expanded(t,Query), successor(Query,X,Flip,Next), reachable(Next), improves(Flip),
                            relevant_attribute(Query,X).
:- expanded(t,Query), reachable(Query), not supported_by(Query,Next) : successor(Query,_,_,Next).

% An attribute that already has its goal value needs a flip only if both an ancestor and a descendant differ.
has_differing_ancestor(Query,X) :- expanded(t,Query), differs(Query,Ancestor,_), reaches(Ancestor,X).
has_differing_descendant(Query,X) :- expanded(t,Query), differs(Query,Descendant,_), reaches(X,Descendant).
relevant_attribute(Query,X) :- expanded(t,Query), differs(Query,X,_).
relevant_attribute(Query,X) :- expanded(t,Query), has_differing_ancestor(Query,X), has_differing_descendant(Query,X).
