"""From syntax trees to a typed policy: imports, names, cycles and types."""
