"""Which capture is meant? Opens paths and saved runs, and saves runs."""
