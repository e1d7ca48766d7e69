"""Tells a test program from a model, and its kernel under test from its harness."""
