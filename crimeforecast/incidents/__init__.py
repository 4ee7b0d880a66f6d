"""From plain tables to what happened: offences, cases, desks, coverage and late reports."""
