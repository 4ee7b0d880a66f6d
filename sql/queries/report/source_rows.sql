SELECT * FROM sources ORDER BY kind <> 'incidents', kind, source
