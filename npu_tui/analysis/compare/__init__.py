"""Whether a change helped: pairing kernels, checking conditions, deciding on time, and saying why."""
