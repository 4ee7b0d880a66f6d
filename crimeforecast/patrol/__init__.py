"""Turns a hotspot list into patrols, and measures what they achieve.

- `shift_forecast` splits each hotspot's forecast over the shifts of the week, and `harm` weights it by
  harm.
- `shift_plan` makes each car's timetable for one shift, from the places of `list_in_force`.
- `visits` finds where cars really stopped.
- `trials` randomises patrols and estimates their effect.
"""
