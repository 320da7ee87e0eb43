"""What the node keeps: the spool, the tables and the results."""
