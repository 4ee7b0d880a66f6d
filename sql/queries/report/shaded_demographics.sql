-- Groups are for the audit, and are never mapped.
SELECT role, name, cell_id, value FROM cell_demographics WHERE role <> 'group' AND value IS NOT NULL
