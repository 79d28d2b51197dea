"""The result and its JSON form."""
