"""One kernel's identity, figures and verdict."""
