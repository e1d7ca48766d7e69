"""Who waits for whom: the graph, its critical path, wait chains, what-if and loops."""
