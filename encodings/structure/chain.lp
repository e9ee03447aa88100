% At most one child per attribute. Used together with tree.lp.

:- domain_size(Parent,_), 2 { arc(Parent,X) : allowed_arc(Parent,X) }.
