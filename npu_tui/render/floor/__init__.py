"""A kernel's floor: as a gauge, as a section of the report, and as JSON."""
