"""`./dev bench writes`: bulk loads, upserts, careful CSV reading and killed jobs."""
