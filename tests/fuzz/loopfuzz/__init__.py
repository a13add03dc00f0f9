"""A seeded generator of loop programs that have no undefined behaviour."""
