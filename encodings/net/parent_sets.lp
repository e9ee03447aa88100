% Selection among scored parent sets, for swaps, whose cost decomposes by attribute.
% Facts: candidate(X,Set,Level): the best CPT of X on the parents candidate_parent(Set,_) has the Level-th lowest cost.
% has_rules(Set): that CPT is not empty. penalty(level(X,Level),Weight): the cost difference to the next level.

{ has_cpt(X) } :- flippable(X).
feasible_candidate(X,Set) :- candidate(X,Set,_), arc(Parent,X) : candidate_parent(Set,Parent);
                             has_cpt(X) : has_rules(Set).
:- flippable(X), not feasible_candidate(X,Set) : candidate(X,Set,_).

% An order encoding of each attribute's cost, so that the penalties sum to it.
level_at_most(X,Level) :- candidate(X,Set,Level), feasible_candidate(X,Set).
level_at_most(X,Level+1) :- level_at_most(X,Level), penalty(level(X,Level+1),_).
penalized(level(X,Level)) :- penalty(level(X,Level),_), not level_at_most(X,Level).
