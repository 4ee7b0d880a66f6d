-- Only one process works at a time, so a run that is still open was killed.
UPDATE runs SET outcome = 'interrupted' WHERE outcome = 'running'
