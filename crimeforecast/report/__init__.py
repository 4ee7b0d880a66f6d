"""Pages, mail and exports. Reads the store and computes no statistics."""
