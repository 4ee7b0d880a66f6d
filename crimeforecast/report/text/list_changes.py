"""How a briefing's hotspots differ from the previous list's: which are new, dropped, renamed or moved."""

from dataclasses import dataclass

from crimeforecast.report.formats import counted
from crimeforecast.report.names import district_title
from crimeforecast.store.database import Row, Store


@dataclass(frozen=True)
class Changes:
    """The rows of `hotspot_changes` for the whole area or one district, sorted into three groups.

    A hotspot that has moved to another district is dropped in the one and new in the other.
    """

    new: list[Row]
    staying: list[Row]
    dropped: list[Row]
    ranks: dict[str, int]  # each hotspot's rank on the current list of the whole area, by its label

    @classmethod
    def of(cls, store: Store, forecast: str, district: str | None) -> "Changes":
        rows = store.records("hotspot_changes", forecast=forecast)
        now = [row for row in rows if row["rank"] and district in (None, row["district"])]
        before = [
            row for row in rows if row["previous_rank"] and district in (None, row["previous_district"])
        ]
        kept = {row["hotspot_id"] for row in now} & {row["hotspot_id"] for row in before}
        gone = [row for row in before if row["hotspot_id"] not in kept]
        return cls(
            new=[row for row in now if row["hotspot_id"] not in kept],
            staying=[row for row in now if row["hotspot_id"] in kept],
            dropped=sorted(gone, key=lambda row: row["previous_rank"]),
            ranks={row["label"]: row["rank"] for row in rows if row["rank"]},
        )

    @property
    def summary(self) -> tuple[str, str]:
        """A few words, such as "2 new, 1 dropped", and sentences that explain them."""
        renamed = sum(row["label"] != row["previous_label"] for row in self.staying)
        names = f", {renamed} under a new name" if renamed else ""
        if not self.new and not self.dropped:
            if not self.staying:
                return "Nothing", "The last list was empty too."
            return "Only names" if renamed else "Nothing", f"The places are the same{names}."
        sentences = [f"{counted(len(self.staying), 'place stays', 'places stay')} from the last list{names}."]
        if came := sum(bool(row["previous_rank"]) for row in self.new):
            sentences.append(f"Of the new, {counted(came, 'was', 'were')} listed in another district.")
        if went := sum(bool(row["rank"]) for row in self.dropped):
            sentences.append(f"Of the dropped, {counted(went, 'is', 'are')} now listed in another district.")
        return f"{len(self.new)} new, {len(self.dropped)} dropped", " ".join(sentences)

    @property
    def new_ids(self) -> set[int]:
        return {row["hotspot_id"] for row in self.new}

    @property
    def former_names(self) -> dict[int, str]:
        """The previous label of each hotspot that stays under a new one, by hotspot id."""
        renamed = (row for row in self.staying if row["label"] != row["previous_label"])
        return {row["hotspot_id"]: row["previous_label"] for row in renamed}

    def what_became_of(self, dropped: Row) -> str:
        """A phrase for a row of `dropped`: its old rank, and where it or its name has gone."""
        was = f"was ranked {dropped['previous_rank']}"
        if dropped["rank"]:
            where = district_title(dropped["district"]) if dropped["district"] else "no district"
            return f"{was}; it is now ranked {dropped['rank']}, in {where}"
        if rank := self.ranks.get(dropped["previous_label"]):
            return f"{was}; its name has passed to the place ranked {rank}"
        return was
