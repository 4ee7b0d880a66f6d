"""What a source's newest delivery does to its stored history, be it a file, a portal or a database."""
