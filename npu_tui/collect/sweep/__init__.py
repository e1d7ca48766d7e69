"""What a sweep adds to collecting: its settings, and the source file that it edits."""
