"""Runs a policy under pytest, as one test for each rule."""
