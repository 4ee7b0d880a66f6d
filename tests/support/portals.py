"""Each portal's dialect and limits, over a list of rows. DuckDB evaluates the clients' conditions."""

import csv
import hashlib
import io
import re
from datetime import UTC, datetime

import duckdb
import pyarrow as pa
import shapely

from tests.support.portal_server import Reply

RESOURCE = "b973d8cb-eeb2-4e7e-99da-c92938efc9c0"
_DATABASE = duckdb.connect(config={"threads": 1})


class Portal:
    """`rows` are dicts; a datetime is a date column, and the key "point" is the geometry, as (x, y)."""

    path = ""
    page_cap = 40
    hidden_error = b"<html>Down for maintenance</html>"

    def __init__(self, rows):
        self.rows = rows
        self.first_key = 1
        self.template = dict(rows[0])

    @property
    def columns(self):
        return [name for name in self.template if name != "point"]

    def rename(self, old, new):
        for row in (self.template, *self.rows):
            row[new] = row.pop(old)

    def select(self, where=None, key="_key"):
        """The matching rows, each with its key. Keys follow position, as after a reload."""
        rows = [{key: self.first_key + index, **row} for index, row in enumerate(self.rows)]
        if not where or not rows:
            return rows
        table = pa.table({name: [row[name] for row in rows] for name in [key, *self.columns]})
        with _DATABASE.cursor() as cursor:
            keys = {found for (found,) in cursor.from_arrow(table).filter(where).select(key).fetchall()}
        return [row for row in rows if row[key] in keys]

    def kind(self, name, date, number, text):
        value = self.template[name]
        return date if isinstance(value, datetime) else text if isinstance(value, str) else number

    def plain(self, row, date_text):
        return {
            name: date_text(value) if isinstance(value, datetime) else value
            for name, value in row.items()
            if name != "point"
        }


class ArcGis(Portal):
    path = "/arcgis/rest/services/Crime/FeatureServer/3"
    paginates = True
    layer_name = "Crime"
    hidden_error = {"error": {"code": 500, "message": "Error performing query", "details": []}}  # noqa: RUF012

    def __call__(self, request):
        query = request.query
        if request.path.endswith("Server"):
            return {"layers": [{"id": 3, "name": self.layer_name}]}
        if not request.path.endswith("/query"):
            kinds = ("esriFieldTypeDate", "esriFieldTypeDouble", "esriFieldTypeString")
            fields = [{"name": name, "type": self.kind(name, *kinds)} for name in self.columns]
            return {
                "fields": [{"name": "ESRI_OID", "type": "esriFieldTypeOID"}, *fields],
                "geometryType": "esriGeometryPoint",
                "maxRecordCount": 2 * self.page_cap,  # more than it really sends
                "advancedQueryCapabilities": {"supportsPagination": self.paginates},
            }
        rows = self.select(query["where"], "ESRI_OID")
        if "returnCountOnly" in query:
            return {"count": len(rows)}
        if "returnIdsOnly" in query:
            return {"objectIds": [row["ESRI_OID"] for row in reversed(rows)] or None}
        rows = rows[int(query.get("resultOffset", 0)) if self.paginates else 0 :]
        size = min(self.page_cap, int(query.get("resultRecordCount", self.page_cap)))
        assert query["outSR"] == "4326"
        return {
            "features": [self.feature(row) for row in rows[:size]],
            "exceededTransferLimit": len(rows) > size,
        }

    def feature(self, row):
        point = row.get("point") or ("NaN", "NaN")
        geometry = point if isinstance(point, dict) else dict(zip("xy", point, strict=True))
        attributes = self.plain(row, lambda time: int(time.replace(tzinfo=UTC).timestamp() * 1000))
        return {"attributes": attributes, "geometry": geometry}


class OldArcGis(ArcGis):
    path = "/arcgis/rest/services/Crime/MapServer"
    paginates = False


class Socrata(Portal):
    path = "/Public-Safety/Crimes/ijzp-q8t2/about_data"

    def __call__(self, request):
        query = request.query
        if request.path.startswith("/api/views/"):
            types = {name: self.kind(name, "calendar_date", "number", "text") for name in self.columns}
            types |= {"location": "point", ":@computed_region_43wa": "number"}
            return {"columns": [{"fieldName": name, "dataTypeName": kind} for name, kind in types.items()]}
        rows = self.select(query.get("$where"))
        if query["$select"] == "count(*)":
            return [{"count": str(len(rows))}]
        assert query["$order"] == ":id"
        offset = int(query["$offset"])
        return [self.record(row) for row in rows[offset : offset + min(self.page_cap, int(query["$limit"]))]]

    def record(self, row):
        values = self.plain(row, lambda time: time.isoformat(timespec="milliseconds"))
        record = {":id": f"row-{values.pop('_key')}"}
        record |= {name: str(value) for name, value in values.items() if value is not None}
        return record | (
            {"location": {"type": "Point", "coordinates": row["point"]}} if row.get("point") else {}
        )


class Ckan(Portal):
    path = "/dataset/crime-reports"
    allows_sql = True
    hidden_error = {"success": False, "error": {"__type": "Search Error"}}  # noqa: RUF012

    def __call__(self, request):
        result = getattr(self, request.path.rpartition("/")[2])(request.query)
        return result if isinstance(result, Reply) else {"success": True, "result": result}

    def package_show(self, query):
        return {"resources": [{"id": "codes", "url": ""}, {"id": RESOURCE, "datastore_active": True}]}

    def datastore_search(self, query):
        rows = self.select(key="_id")
        return {
            "fields": [{"id": name} for name in ["_id", *self.columns]],
            "total": len(rows),
            "records": self.records(rows, query["limit"], query.get("offset", 0)),
        }

    def datastore_search_sql(self, query):
        if not self.allows_sql:
            return Reply("Bad request - Action name not known: datastore_search_sql", 400)
        columns, where, limit, offset = _parts(query["sql"], f'"{RESOURCE}"')
        rows = self.select(where, "_id")
        return {
            "records": [{"count": len(rows)}] if "count(*)" in columns else self.records(rows, limit, offset)
        }

    def records(self, rows, limit, offset):
        return [
            self.plain(row, datetime.isoformat)
            for row in rows[int(offset) :][: min(int(limit), self.page_cap)]
        ]


class CkanWithoutSql(Ckan):
    path = f"/dataset/crime-reports/resource/{RESOURCE}"
    allows_sql = False


class Carto(Portal):
    path = "/api/v2/sql?q=SELECT+*+FROM+incidents&format=csv"
    hidden_error = {"error": ["You are over platform's limits"]}  # noqa: RUF012

    def __call__(self, request):
        columns, where, limit, _ = _parts(request.query["q"], r"incidents\w*")
        rows = self.select(where, "cartodb_id")
        if "count(*)" in columns:
            records = [{"count": len(rows)}]
        elif "min(" in columns:
            records = [{"low": rows[0]["cartodb_id"], "high": rows[-1]["cartodb_id"]}]
        else:
            records = [self.record(row) for row in rows[: min(int(limit), self.page_cap)]]
        fields = {name: {} for name in ["cartodb_id", "the_geom", "the_geom_webmercator", *self.columns]}
        return Reply({"rows": records, "fields": fields}, headers={"Retry-After": -1})

    def record(self, row):
        point = row.get("point") and shapely.set_srid(shapely.Point(row["point"]), 4326)
        geometry = shapely.to_wkb(point, hex=True, include_srid=True)
        return self.plain(row, lambda time: f"{time.isoformat()}Z") | {"the_geom": geometry}


class Opendatasoft(Portal):
    path = "/explore/dataset/crimes/table/?sort=occurred"
    hidden_error = b'[{"case": "1"}, Streaming interrupted due to the following error'

    def __call__(self, request):
        rows = self.select(request.query.get("where", "").replace("`", '"'))
        if request.path.endswith("/records"):
            return {"total_count": len(rows), "results": []}
        if request.path.endswith("/exports/json"):
            assert "offset" not in request.query
            limit = int(request.query["limit"])
            return [self.record(row) for row in (rows if limit < 0 else rows[:limit])]
        fields = [
            {"name": name, "type": self.kind(name, "datetime", "double", "text")} for name in self.columns
        ]
        return {"fields": [*fields, {"name": "geo", "type": "geo_point_2d"}]}

    def record(self, row):
        point = row.get("point") and dict(zip(("lon", "lat"), row["point"], strict=True))
        return self.plain(row, lambda time: f"{time.isoformat()}+00:00") | {"geo": point}


class PoliceUk(Portal):
    """Takes the columns `case`, `occurred`, `offence` and `point`."""

    path = "/api/crimes-street/all-crime?lat=38.625&lng=-90.225"
    page_cap = 30

    def __call__(self, request):
        if request.path == "/api/crimes-street-dates":
            months = {f"{row['occurred']:%Y-%m}" for row in self.rows if row["occurred"]}
            return [{"date": month} for month in sorted(months, reverse=True)]
        polygon = shapely.Polygon([pair.split(",")[::-1] for pair in request.query["poly"].split(":")])
        crimes = [
            self.crime(row)
            for row in self.select()
            if row["occurred"] and f"{row['occurred']:%Y-%m}" == request.query["date"]
            if row["point"] and shapely.intersects_xy(polygon, *row["point"])
        ]
        return Reply(status=503) if len(crimes) > self.page_cap else crimes

    def crime(self, row):
        location = {"longitude": str(row["point"][0]), "latitude": str(row["point"][1])}
        return {
            "id": row["_key"],
            "persistent_id": row["case"],
            "month": f"{row['occurred']:%Y-%m}",
            "category": row["offence"],
            "location": location | {"street": {"id": 1, "name": "On or near Park Lane"}},
        }


class CsvFile(Portal):
    path = "/files/latest"
    hidden_error = b"error\nno such export\n"

    def __call__(self, request):
        text = io.StringIO()
        writer = csv.DictWriter(text, self.columns)
        writer.writeheader()
        writer.writerows(self.plain(row, str) for row in self.rows)
        content = text.getvalue().encode()
        return Reply(
            content, headers={"Content-Type": "text/csv", "ETag": hashlib.sha256(content).hexdigest()}
        )


def _parts(sql, table):
    pattern = (
        rf"SELECT (.*) FROM {table}(?: WHERE (.*?))?(?: ORDER BY \w+)?(?: LIMIT (\d+))?(?: OFFSET (\d+))?"
    )
    columns, where, limit, offset = re.fullmatch(pattern, sql).groups()
    return columns, where, limit, offset or 0


KINDS = [ArcGis, OldArcGis, Socrata, Ckan, CkanWithoutSql, Carto, Opendatasoft, PoliceUk, CsvFile]
