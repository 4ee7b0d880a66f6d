"""The whole method, from plain inputs to one frozen result. `engine` holds the order of its steps."""
