"""The building blocks that every view is drawn with."""
