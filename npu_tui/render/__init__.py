"""Rich renderables and the JSON, Markdown and HTML reports, shared by the commands and the explorer."""
