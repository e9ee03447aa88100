% In an acyclic net, one outcome dominates another if each differing attribute improves in the context of the source or
% in that of the target: flip it before all its parents in the first case, and after them in the second. These
% precedences have no cycle, because each undirected cycle of the graph passes through an attribute and two of its parents.
% So a comparison that forbids the dominance needs a blocking attribute, which improves in neither context.
% Facts: endpoint_cut(t,Comparison), endpoint_flips(t,Comparison,X,SourceFlip,TargetFlip).

#program step(t).
blocking(Comparison,X) :- endpoint_flips(t,Comparison,X,SourceFlip,TargetFlip),
                          not improves(SourceFlip), not improves(TargetFlip).
:- endpoint_cut(t,Comparison), not dropped(Comparison), not blocking(Comparison,X) : endpoint_flips(t,Comparison,X,_,_).
