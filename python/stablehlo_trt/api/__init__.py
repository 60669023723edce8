"""What users call. These modules alone join building to running."""
