"""From a forecast to ranked, labelled shapes."""
