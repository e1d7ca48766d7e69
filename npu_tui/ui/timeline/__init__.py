"""The timeline: what is in view, how it is drawn, and what the keys do to it."""
