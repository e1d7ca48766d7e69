"""`.zip`, `.tar` and `.tar.gz`: unpacked into a temporary folder, and read from there."""
