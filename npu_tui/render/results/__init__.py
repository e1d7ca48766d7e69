"""Many runs as one table, with its plots."""
