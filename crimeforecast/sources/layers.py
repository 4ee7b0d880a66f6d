"""Geographic files, which GDAL reads."""

import re
import warnings
from pathlib import Path

from crimeforecast.errors import InputError, suggest
from crimeforecast.sources.table import RawTable


def read_layer(path: Path, layer: str | None) -> RawTable:
    import pyogrio

    if path.suffix.lower() in (".gpkg", ".kml"):
        layers = pyogrio.list_layers(path)
        spatial = [name for name, shape in layers if shape]
        if layer is None and len(spatial) == 1:
            layer = spatial[0]
        elif len(layers) > 1:
            require_layer(path, layer, list(layers[:, 0]))
    with warnings.catch_warnings():
        # GDAL warns of each broken shape. Those rows are counted as having no position.
        warnings.simplefilter("ignore")
        # As text, each time keeps its own zone; typed, those of Esri JSON would lose theirs.
        meta, rows = pyogrio.read_arrow(path, layer=layer, datetime_as_string=True)
    if path.suffix.lower() in (".geojson", ".json"):
        _require_all_features(path, len(rows))
    geometry = (meta["geometry_name"] or "wkb_geometry") if meta["geometry_type"] else None
    return RawTable(rows, geometry, meta["crs"], path.name)


def _require_all_features(path: Path, rows: int) -> None:
    """GDAL passes over a GeoJSON feature with a wrong `type` without a word."""
    text = path.read_bytes()
    features = min(text.count(b'"geometry"'), text.count(b'"properties"') - text.count(b'"crs"'))
    if features > rows and len(re.findall(rb'"type"\s*:\s*"Feature"', text)) < features:
        raise InputError(
            f'{path.name}: {features - rows:,} of its features lack "type": "Feature". Export it again.'
        )


def require_layer(path: Path, layer: str | None, names: list[str]) -> None:
    if layer not in names:
        raise InputError(
            f"{path.name} has several layers or sheets, or not the one named. Name one with `layer` "
            f"(to `init`, --layer), or save it as a file of its own. {suggest(layer or '', names)}"
        )
