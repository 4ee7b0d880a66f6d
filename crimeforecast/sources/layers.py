"""Reads one layer of a GIS file, such as a GeoPackage, shapefile or GeoJSON, into a table through GDAL."""

import re
import warnings
from pathlib import Path

from crimeforecast.errors import InputError, suggest
from crimeforecast.sources.table import RawTable


def read_layer(path: Path, layer: str | None) -> RawTable:
    """The layer's rows, geometry and CRS. `layer` may be None if the file has only one with geometry."""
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
    """Refuses a GeoJSON file with features of a wrong `type`, which GDAL would silently skip."""
    text = path.read_bytes()
    features = min(text.count(b'"geometry"'), text.count(b'"properties"') - text.count(b'"crs"'))
    if features > rows and len(re.findall(rb'"type"\s*:\s*"Feature"', text)) < features:
        raise InputError(
            f'{path.name}: {features - rows:,} of its features lack "type": "Feature". Export it again.'
        )


def require_layer(path: Path, layer: str | None, names: list[str]) -> None:
    """Raises `InputError`, listing the file's layers or sheets, unless `layer` is among those `names`."""
    if layer not in names:
        raise InputError(
            f"{path.name} has several layers or sheets, or not the one named. Name one with `layer` "
            f"(to `init`, --layer), or save it as a file of its own. {suggest(layer or '', names)}"
        )
