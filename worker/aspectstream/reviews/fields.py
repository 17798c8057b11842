"""Where a review's fields lie in the input. `--help` imports this, so it stays light."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Fields:
    """The name or dotted path of each field in the input.

    An unset field goes by its own name in a Kafka record, and by any usual name in a file.
    """

    review_id: str | None = None
    """Name or dotted path of the review's own id."""

    product_id: str | None = None
    """Name or dotted path of the product's id."""

    title: str | None = None
    """Name or dotted path of the review's title."""

    text: str | None = None
    """Name or dotted path of the review's text, which may hold HTML."""

    rating: str | None = None
    """Name or dotted path of the rating."""

    author: str | None = None
    """Name or dotted path of the author, which only helps to tell reviews apart."""

    created_at: str | None = None
    """Name or dotted path of the time when the review was written."""

    updated_at: str | None = None
    """Name or dotted path of the time when the review was last edited."""

    day_first: bool | None = None
    """Whether 01/02/2027 is 1 February (true) or 2 January (false). Never guessed."""

    sheet: str | None = None
    """Which sheet of a workbook to read, if several hold reviews."""

    def path(self, field: str) -> str | None:
        """The name or path that is set for one of a review's fields."""
        path: str | None = getattr(self, field)
        return path


def option(field: str) -> str:
    """The command-line flag that sets a field."""
    return f"--fields.{field.replace('_', '-')}"
