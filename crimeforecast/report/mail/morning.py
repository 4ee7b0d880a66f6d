"""The morning page as mail, for those who have asked for it in `[[email.morning]]`."""

from collections.abc import Iterator
from functools import cache

from crimeforecast.config import Config
from crimeforecast.report.cached_store import CachedStore
from crimeforecast.report.formats import short_day
from crimeforecast.report.mail.due import morning_readers
from crimeforecast.report.mail.letter import ID_DOMAIN, DailyLetter, Letter, id_hash, subject_tags
from crimeforecast.report.maps.small_image import small_png
from crimeforecast.report.pages.render import render
from crimeforecast.report.text.morning import Morning, Mornings
from crimeforecast.store.database import Store


def morning_letters(config: Config, store: Store, *, skip_outcomes: tuple[str, ...]) -> Iterator[DailyLetter]:
    """Each reader's morning mail: one a day, and another if more data arrives that day.

    A message that is in `mail_log` with one of `skip_outcomes` is left out. A dry run passes no outcomes, and
    so gets every message, even of an old morning.
    """
    assert config.email
    if not (readers := morning_readers(config.email, store, [])):
        return
    mornings = Mornings(CachedStore(store))
    if skip_outcomes and not mornings.is_current:
        return
    done = {
        row["message_id"]
        for row in store.records("mail_log", as_of=mornings.day)
        if row["outcome"] in skip_outcomes
    }
    data_until = max(row["data_until"] for row in store.records("forecast_summary"))
    letter_for = cache(lambda district: _letter(mornings, mornings.of(district)))
    for district, reader in readers:
        about = f"{config.area.name} {mornings.day} {data_until} {district} {reader.addr_spec.lower()}"
        message_id = f"<morning.{id_hash(about)}@{ID_DOMAIN}>"
        if message_id not in done:
            yield DailyLetter(letter_for(district), reader, message_id, mornings.day, district)


def _letter(mornings: Mornings, morning: Morning) -> Letter:
    site = mornings.site
    tags = {"Simulated": site.area["simulated"], "Replay": site.replay, "Data warning": morning.troubles}
    place = site.area["name"] + (f", {morning.place}" if morning.district else "")
    news = sorted(
        (flare_up for flare_up in morning.in_full + morning.in_brief if flare_up.news),
        key=lambda flare_up: flare_up.news != "New",
    )
    first = [f"{flare_up.offence}, {flare_up.where}" for flare_up in news[:1]]
    subject = f"{place}, {morning.day:%a} {short_day(morning.day)}. {': '.join([morning.headline, *first])}"
    context = {"site": site, "morning": morning, "place": place, "id_domain": ID_DOMAIN}
    return Letter(
        subject=subject_tags(tags) + subject,
        text=render("morning_mail.txt.j2", **context),
        html=render("morning_mail.html.j2", **context),
        images={f"flare-up-{each.flare_up_id}": small_png(each.map) for each in morning.in_full},
    )
