"""What `solve` reports about a requested certificate."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class CertificateReport:
    """Whether a certificate was written.

    Attributes:
        directory: The directory that was requested.
        reason: Why no certificate was written, or None if one was.
    """

    directory: str
    reason: str | None = None

    @property
    def is_written(self) -> bool:
        """Whether `directory` has the certificate of this result."""
        return self.reason is None

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        return {"directory": self.directory, "is_written": self.is_written, "reason": self.reason}

    def __str__(self) -> str:
        if self.is_written:
            return f"Certificate: written to {self.directory}"
        return f"No certificate was written: {self.reason}."
