"""Learn a graph's schema and names from its facts."""
