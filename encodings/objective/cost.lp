% The cost: the weights of the dropped comparisons plus the penalties that apply.
% Facts: weight(Comparison,Weight), and penalty(Key,Weight) for an edge, a cost level or the constant offset.

penalized(edge(Parent,X)) :- arc(Parent,X), penalty(edge(Parent,X),_).
penalized(offset) :- penalty(offset,_).
#minimize { Weight@2,Key : penalized(Key), penalty(Key,Weight) }.

#program step(t).
penalized(comparison(Comparison)) :- comparison(t,Comparison), dropped(Comparison).
#minimize { Weight@2,comparison(Comparison) :
            comparison(t,Comparison), dropped(Comparison), weight(Comparison,Weight) }.
