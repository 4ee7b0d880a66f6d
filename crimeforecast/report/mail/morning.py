"""The morning page as mail, for those who have asked for it in `[[email.morning]]`."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from email.headerregistry import Address
from email.message import EmailMessage, MIMEPart
from functools import cache
from typing import cast

from crimeforecast.config import Config
from crimeforecast.report.cached_store import CachedStore
from crimeforecast.report.formats import short_day
from crimeforecast.report.mail.due import ID_DOMAIN, morning_readers
from crimeforecast.report.maps.small_image import small_png
from crimeforecast.report.pages.render import render
from crimeforecast.report.text.morning import Morning, Mornings
from crimeforecast.store.database import Store


@dataclass(frozen=True)
class MorningLetter:
    recipient: Address
    message_id: str
    subject: str
    day: date
    district: str | None
    text: str
    html: str
    maps: dict[str, bytes]  # by content id

    def fill(self, message: EmailMessage) -> None:
        message.set_content(self.text, cte="quoted-printable")
        message.add_alternative(self.html, subtype="html", cte="quoted-printable")
        html = cast(MIMEPart, message.get_body(["html"]))
        for key, picture in self.maps.items():
            name = f"{key.split('@')[0]}.png"
            html.add_related(picture, "image", "png", cid=f"<{key}>", filename=name, disposition="inline")


def morning_letters(config: Config, store: Store, *, settled: tuple[str, ...]) -> Iterator[MorningLetter]:
    """One a day, and another if that day's data comes later. `settled` is as for `plan_letters`."""
    assert config.email
    if not (readers := morning_readers(config.email, store, [])):
        return
    mornings = Mornings(CachedStore(store))
    if settled and not mornings.is_current:  # only a dry run previews it
        return
    had = {
        row["message_id"]
        for row in store.records("mail_log", as_of=mornings.day)
        if row["outcome"] in settled
    }
    data_until = max(row["data_until"] for row in store.records("forecast_summary"))
    contents = cache(lambda district: _contents(mornings, mornings.of(district)))
    for district, reader in readers:
        about = f"{config.area.name} {mornings.day} {data_until} {district} {reader.addr_spec.lower()}"
        message_id = f"<morning.{hashlib.sha256(about.encode()).hexdigest()[:32]}@{ID_DOMAIN}>"
        if message_id not in had:
            yield MorningLetter(reader, message_id, day=mornings.day, district=district, **contents(district))


def _contents(mornings: Mornings, morning: Morning) -> dict:
    site = mornings.site
    labels = ["Simulated"] * site.area["simulated"] + ["Replay"] * bool(site.replay)
    labels += ["Data warning"] * bool(morning.troubles)
    place = site.area["name"] + f", {morning.place}" * bool(morning.district)
    news = sorted(
        (flare_up for flare_up in morning.in_full + morning.in_brief if flare_up.news),
        key=lambda flare_up: flare_up.news != "New",
    )
    first = [f"{flare_up.offence}, {flare_up.where}" for flare_up in news[:1]]
    subject = f"{place}, {morning.day:%a} {short_day(morning.day)}. {': '.join([morning.headline, *first])}"
    context = {"site": site, "morning": morning, "place": place, "id_domain": ID_DOMAIN}
    return {
        "subject": "".join(f"[{label}] " for label in labels) + subject,
        "text": render("morning_mail.txt.j2", **context),
        "html": render("morning_mail.html.j2", **context),
        "maps": {
            f"flare-up-{flare_up.flare_up_id}@{ID_DOMAIN}": small_png(flare_up.map)
            for flare_up in morning.in_full
        },
    }
