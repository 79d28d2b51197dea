"""Irrational functions of exact numbers, with the same digits on every platform."""
