"""The built-in functions and operators: their signatures, and what they do to plain values."""
