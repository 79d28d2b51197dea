"""Row-level work as a small relational form, fused into few queries. Knows no SQL dialect."""
