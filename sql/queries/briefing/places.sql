SELECT class, lon, lat FROM places WHERE known_on IS NULL OR known_on < $as_of
