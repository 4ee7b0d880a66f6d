SELECT * FROM cell_demographics WHERE role IN ('population', 'group')
