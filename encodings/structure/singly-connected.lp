% At most one directed path between two attributes: no ancestor reaches X through two parents. Requires ancestry.lp.

:- may_reach(Source,X), 2 { reaches_via(Source,Parent,X) }.
