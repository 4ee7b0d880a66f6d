-- A row for each attempt to send one message to one recipient.
CREATE TABLE mail_log (
    attempted_at TIMESTAMP NOT NULL,  -- UTC
    recipient TEXT NOT NULL,
    outcome TEXT NOT NULL,            -- sent; failed; unknown if the server may have taken it
    detail TEXT,                      -- the server's reply, or what went wrong
    subject TEXT,
    forecast TEXT,                    -- NULL for the notice of a failed run
    district TEXT, list_id INTEGER, as_of DATE,
    report TEXT,                      -- the kept copy of the attachment, relative to reports/
    message_id TEXT NOT NULL          -- the same in every attempt at one briefing for one recipient
);
