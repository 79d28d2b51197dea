"""Reports for people and for CI, made from a result alone."""
