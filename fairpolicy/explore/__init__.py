"""A first look at a population: its rates by group, with no policy to write."""
