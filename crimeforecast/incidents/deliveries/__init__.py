"""What a source's newest delivery does to its stored history, whether it is a file, a portal or a database."""
