"""Tables of text: cells, numbers and counter columns."""
