"""What an operator does to a folder between runs: check on it, back it up, undo a delivery, and forget."""
