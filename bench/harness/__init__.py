"""What the scenarios share: programs, objects, loading and reporting."""
