"""How the list on one reader's page differs from the last: what is new, gone, renamed or elsewhere."""

from dataclasses import dataclass

from crimeforecast.report.formats import counted
from crimeforecast.report.names import district_title
from crimeforecast.store.database import Row, Store


@dataclass(frozen=True)
class Changes:
    """Rows of `hotspot_changes`, of the whole area or of one district's own hotspots."""

    new: list[Row]
    staying: list[Row]
    dropped: list[Row]
    ranks: dict[str, int]  # by name, on the whole list in force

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
        """A few words, and the sentences behind them."""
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
        """By hotspot id, where a place that stays has been renamed."""
        renamed = (row for row in self.staying if row["label"] != row["previous_label"])
        return {row["hotspot_id"]: row["previous_label"] for row in renamed}

    def what_became_of(self, dropped: Row) -> str:
        was = f"was ranked {dropped['previous_rank']}"
        if dropped["rank"]:
            where = district_title(dropped["district"]) if dropped["district"] else "no district"
            return f"{was}; it is now ranked {dropped['rank']}, in {where}"
        if rank := self.ranks.get(dropped["previous_label"]):
            return f"{was}; its name has passed to the place ranked {rank}"
        return was
