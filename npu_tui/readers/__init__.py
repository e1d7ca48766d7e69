"""Files to model: discovery, one module per format, and the trace cache."""
