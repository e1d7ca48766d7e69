"""The explorer. The only package that imports Textual."""
