"""From a source's own columns to rows that are dated, placed and counted once: `tidy`, then `screening`."""
