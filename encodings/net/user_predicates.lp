% The predicates that user constraints may read. Their attributes and values are strings.
% Facts: attribute_name(X,Name), value_name(X,Value,ValueName).

attribute(Name) :- attribute_name(_,Name).
value(Name,ValueName) :- attribute_name(X,Name), value_name(X,_,ValueName).
edge(ParentName,Name) :- arc(Parent,X), attribute_name(Parent,ParentName), attribute_name(X,Name).
ancestor(SourceName,Name) :- reaches(Source,X), attribute_name(Source,SourceName), attribute_name(X,Name).
has_table(Name) :- has_cpt(X), attribute_name(X,Name).

% Value Better is preferred to value Worse in some CPT row, or in every CPT row.
sometimes(Name,Better,Worse) :- prefers(X,Row,A,B), active_row(X,Row),
                                attribute_name(X,Name), value_name(X,A,Better), value_name(X,B,Worse).
not_always(X,A,B) :- value_pair(X,A,B), active_row(X,Row), not prefers(X,Row,A,B).
always(Name,Better,Worse) :- value_pair(X,A,B), not not_always(X,A,B),
                             attribute_name(X,Name), value_name(X,A,Better), value_name(X,B,Worse).
