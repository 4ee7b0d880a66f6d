"""Maps of an area, a hotspot or a route, as SVG, as layers for Leaflet or as PNG."""
