"""What simulated instructions do: the sizes of copies, repeats, and flags around calls."""
