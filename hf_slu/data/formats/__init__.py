"""One module per file format. `registry` lists the formats and detects which one a file has."""
