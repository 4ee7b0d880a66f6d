"""The points that must make no hotspot. `sites` finds them, by known institutions and by piles of rows."""
