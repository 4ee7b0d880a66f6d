-- The next ingest fills all of these.
ALTER TABLE incident_rows ADD COLUMN placed_by TEXT;
ALTER TABLE incident_rows ADD COLUMN unplaced TEXT;
ALTER TABLE incident_rows ADD COLUMN mid_block BOOLEAN;

CREATE TABLE private.placed_addresses (
    address TEXT NOT NULL, in_blocks BOOLEAN NOT NULL, evidence BIGINT NOT NULL, x DOUBLE, y DOUBLE, miss TEXT NOT NULL
);
