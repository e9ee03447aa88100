% Each declared comparison must be satisfied unless it is dropped, which the fact droppable permits.

#program step(t).
{ dropped(Comparison) } :- comparison(t,Comparison), droppable.
