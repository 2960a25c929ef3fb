"""From a row to a record: column names, inline markup and token tags."""
