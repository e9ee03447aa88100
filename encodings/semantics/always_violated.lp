% Some comparisons are violated by every net. The atom doomed says that they are dropped; their weight is the offset.

doomed.
:- doomed, not droppable.
