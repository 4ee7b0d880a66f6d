"""What an operator does to a folder between runs: check on it, back it up, and make it forget."""
