SELECT version FROM private.source_mirrors JOIN private.mirrors USING (mirror) WHERE source = $source
