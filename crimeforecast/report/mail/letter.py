"""The contents of a mail, and the MIME message that carries them to one recipient."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage, MIMEPart
from typing import NamedTuple, cast

ID_DOMAIN = "crimeforecast.invalid"  # ends each Message-ID and Content-ID


@dataclass(frozen=True, kw_only=True)
class Letter:
    """The contents of a mail, before it is addressed."""

    subject: str
    text: str
    html: str | None = None
    images: Mapping[str, bytes] = field(default_factory=dict)  # PNGs; `html` names one as cid:NAME@ID_DOMAIN
    attachments: Mapping[str, str] = field(default_factory=dict)  # HTML or CSV, by file name

    def message(self, sender: Address, recipient: Address, message_id: str) -> EmailMessage:
        """The letter as a MIME message that is ready to send, dated now."""
        message = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
        message["From"], message["To"] = sender, recipient
        message["Subject"] = _safe_subject(self.subject)
        message["Date"] = datetime.now(UTC)
        message["Message-ID"] = message_id
        message["Auto-Submitted"] = "auto-generated"  # no out-of-office replies (RFC 3834)
        message.set_content(self.text, cte="quoted-printable")
        if self.html:
            message.add_alternative(self.html, subtype="html", cte="quoted-printable")
        for name, png in self.images.items():
            cast(MIMEPart, message.get_body(["html"])).add_related(
                png, "image", "png", cid=f"<{name}@{ID_DOMAIN}>", filename=f"{name}.png", disposition="inline"
            )
        for name, content in self.attachments.items():
            # As bytes, so that a page arrives exactly as it is archived.
            kind = name.rpartition(".")[2]
            message.add_attachment(content.encode(), "text", kind, filename=name, params={"charset": "utf-8"})
        return message


class DailyLetter(NamedTuple):
    """A morning mail or a day's plans, for one recipient."""

    letter: Letter
    recipient: Address
    message_id: str
    day: date
    district: str | None


def id_hash(text: str) -> str:
    """The hash in a Message-ID. `text` names the mail and its reader, so that a repeat has the same id."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def subject_tags(tags: Mapping[str, object]) -> str:
    """The start of a subject, such as "[Correction] [Simulated] ", from the tags whose value is true."""
    return "".join(f"[{tag}] " for tag, applies in tags.items() if applies)


def _safe_subject(subject: str) -> str:
    # A district's name comes from a feed. "=?" would start an encoded word, which can hide a line break.
    printable = "".join(letter if letter.isprintable() else " " for letter in subject)
    return re.sub(" +", " ", printable.replace("=?", "= ?"))[:200]
