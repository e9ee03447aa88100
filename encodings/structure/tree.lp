% A forest: at most one parent per attribute.

:- domain_size(X,_), 2 { arc(Parent,X) : allowed_arc(Parent,X) }.
