UPDATE runs SET as_of = $as_of, replay = $replay WHERE outcome = 'running'
