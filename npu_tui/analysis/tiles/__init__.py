"""The tilings that fit a core's buffers. This is arithmetic on sizes: it predicts no speed."""
