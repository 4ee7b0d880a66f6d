"""Each preset, against a loopback server with its city's field names and ways of writing values."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import shapely

from crimeforecast.config import load_config
from crimeforecast.errors import InputError
from crimeforecast.pipeline.ingest import ingest
from crimeforecast.pipeline.pull import pull
from crimeforecast.sources.feed import FeedOptions, walk
from crimeforecast.sources.portals import open_feed
from crimeforecast.sources.presets import preset, preset_names
from tests.support.map_services import Overpass
from tests.support.portals import ArcGis, Carto, Ckan, Socrata

# A field's value is named by its role, or is a strftime format of the local time.
LON_LAT = "longitude=lon latitude=lat"
CITIES = {
    "baltimore": (ArcGis, -76.61, 39.29, "RowID=id CCNumber=id CrimeDateTime=utc Description=offence "
                  "Longitude=lon_text Latitude=lat_text Location=address PremiseType=premises"),
    "boston": (Ckan, -71.06, 42.33, "INCIDENT_NUMBER=id OCCURRED_ON_DATE=%F_%T+00 "
               "OFFENSE_DESCRIPTION=offence Long=lon_text Lat=lat_text STREET=address"),
    "chicago": (Socrata, -87.65, 41.85, f"id=id case_number=case date=local primary_type=offence {LON_LAT} "
                "block=address domestic=domestic location_description=premises"),
    "dallas": (Socrata, -96.8, 32.78, "servnumid=id incidentnum=case date1=%F_00:00:00.0000000 time1=%H:%M "
               "nibrs_crime=offence point=point incident_address=address premise=premises "
               "ucr_disp=status family=domestic"),
    "denver": (ArcGis, -104.99, 39.74, "OFFENSE_ID=id INCIDENT_ID=case FIRST_OCCURRENCE_DATE=local "
               "OFFENSE_CATEGORY_ID=offence GEO_LON=lon GEO_LAT=lat INCIDENT_ADDRESS=address "
               "OFFENSE_TYPE_ID=type"),
    "detroit": (ArcGis, -83.08, 42.36, "incident_entry_id=id report_number=case incident_occurred_at=utc "
                f"offense_category=offence {LON_LAT} nearest_intersection=address case_status=status"),
    "los_angeles": (Socrata, -118.25, 34.05, "uniquenibrno=id caseno=case date_occ=day time_occ=%H%M "
                    "nibr_description=offence hndrdth_lon=lon hndrdth_lat=lat hndrdth_loc_chk=address "
                    "domestic_violence_crime=domestic premis_desc=premises"),
    "new_york": (Socrata, -73.95, 40.7, "cmplnt_num=id cmplnt_fr_dt=day cmplnt_fr_tm=%T ofns_desc=offence "
                 f"{LON_LAT} prem_typ_desc=premises"),
    "philadelphia": (Carto, -75.16, 39.97, "objectid=id dc_key=case dispatch_date_time=utc "
                     "text_general_code=offence point_x=lon point_y=lat location_block=address"),
    "raleigh": (ArcGis, -78.64, 35.79, "GlobalID=id case_number=case reported_date=utc reported_year=%Y "
                "reported_month=%m reported_day=%d reported_hour=%H crime_category=case district=case "
                f"crime_description=offence {LON_LAT} reported_block_address=address"),
    "san_francisco": (Socrata, -122.43, 37.77, "row_id=id incident_number=case incident_datetime=local "
                      f"incident_category=offence {LON_LAT} intersection=address resolution=status"),
    "seattle": (Socrata, -122.33, 47.61, "offense_id=id report_number=case offense_date=local "
                "nibrs_offense_code_description=offence longitude=lon_text latitude=lat_text "
                "block_address=address"),
    "toronto": (ArcGis, -79.39, 43.68, "EVENT_UNIQUE_ID=id OCC_DATE=utc_of_day OCC_HOUR=%H CSI_CATEGORY=case "
                "OFFENCE=offence LONG_WGS84=lon LAT_WGS84=lat LOCATION_TYPE=premises"),
    "washington": (ArcGis, -77.02, 38.9, "CCN=id START_DATE=utc REPORT_DAT=utc OFFENSE=offence LONGITUDE=lon "
                   "LATITUDE=lat BLOCK=address"),
}  # fmt: skip
TIMES = [datetime(2025, 2, 1) + timedelta(hours=131 * index) for index in range(30)]


def row(fields, index, lon, lat, zone):
    local, lon, lat = TIMES[index], lon + index / 10_000, lat - index / 10_000
    day = local.replace(hour=0)
    roles = {
        "id": f"{index}",
        "case": "P25",
        "domestic": "true" if index == 1 else "false",
        "type": "assault-dv" if index == 1 else "robbery-street",
        "status": "Open",
        "premises": "STREET",
        "offence": "ROBBERY",
        "address": "100 BLOCK MAIN ST",
        "local": local,
        "day": day,
        "utc": local.replace(tzinfo=zone).astimezone(UTC).replace(tzinfo=None),
        "utc_of_day": day.replace(tzinfo=zone).astimezone(UTC).replace(tzinfo=None),
        "lon": lon,
        "lat": lat,
        "lon_text": str(lon),
        "lat_text": str(lat),
        "point": (lon, lat),
    }
    pairs = (field.split("=") for field in fields.split())
    return {
        name: local.strftime(role).replace("_", " ") if "%" in role else roles[role] for name, role in pairs
    }


@pytest.mark.parametrize("city", preset_names())
def test_a_preset_reads_its_citys_feed(city, serve, services, new_store, tmp_path):
    kind, lon, lat, fields = CITIES[city]
    text = preset(city)
    zone = ZoneInfo(re.search('timezone = "(.*)"', text)[1])
    rows = [row(fields, index, lon, lat, zone) for index in range(len(TIMES))]
    portal = kind([*rows, rows[0]] if "one_per" in text else rows)
    portal.layer_name = "Crime Incidents - 2025"
    server = serve(portal)
    services.answer = Overpass(shapely.Point(lon, lat).buffer(0.01).envelope)
    (tmp_path / "city.toml").write_text(re.sub("https://[^/]+", server.url, text))
    config, store = load_config(tmp_path / "city.toml"), new_store()

    pull(config, store)
    ingest(config, store)

    found = store.read("incidents").sort_values("occurred_at")
    assert list(found["occurred_at"]) == TIMES
    marked = " (marked domestic)" if re.search("=domestic|=type", fields) else ""
    assert list(found["offence"]) == ["ROBBERY", f"ROBBERY{marked}", *["ROBBERY"] * 28]
    assert list(found["lon"]) == pytest.approx([lon + index / 10_000 for index in range(30)], abs=1e-6)
    assert {place["class"] for place in store.records("places")} == {"bar", "hotel", "park", "swimming_pool"}
    assert len(store.records("streets")) == 2


def test_a_city_is_found_however_it_is_spelled():
    assert preset("San Francisco") == preset("san-francisco")
    with pytest.raises(InputError, match="Did you mean 'raleigh'"):
        preset("Raliegh")


def test_a_new_years_layer_is_found_by_its_name(serve):
    names = {7: "Crime Incidents - 2025", 39: "Crime Incidents - Last 30 Days", 58: "Crime Incidents - 2031"}
    layers = {number: ArcGis([{"year": name[-4:]}] * 150) for number, name in names.items()}

    def service(request):
        number = re.search(r"Server/(\d+)", request.path)
        listed = {"layers": [{"id": number, "name": name} for number, name in names.items()]}
        return layers[int(number[1])](request) if number else listed

    service.path = "/arcgis/rest/services/MPD/FeatureServer"
    url = serve(service).url + service.path
    feed = open_feed(url, None, FeedOptions(layer=re.search('layer = "(.*)"', preset("washington"))[1]))
    pages = [page for _, page in walk(feed, None)]
    years = [year for page in pages for year in page.table.column("year").to_pylist()]
    assert years == ["2025"] * 150 + ["2031"] * 150
    assert len({key for page in pages for key in page.keys}) == feed.count(None) == 300
    with pytest.raises(InputError, match=r"No layer .* /58 \(Crime Incidents - 2031\)"):
        open_feed(url, None, FeedOptions(layer="Arrests*"))
