"""Traffic between the memories, and the roofline."""
