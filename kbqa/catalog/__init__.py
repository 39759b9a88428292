"""The SQL catalog: names, schema, models, runs and feedback."""
