"""What a feed lacks: days, districts, offences, positions and late reports. Start at `known`."""
