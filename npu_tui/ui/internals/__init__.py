"""Every use of Textual's private API."""
