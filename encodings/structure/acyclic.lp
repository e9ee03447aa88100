% No directed cycle. Every structure with edges includes this template.

#edge (Parent,X) : arc(Parent,X).
