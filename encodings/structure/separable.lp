% No edges.

:- arc(_,_).
