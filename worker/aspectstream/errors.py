"""The failures that a user can act on. No message holds review text."""


class AspectstreamError(Exception):
    """A failure whose message names the cause. The command line prints it as one line."""


class SettingsError(AspectstreamError):
    """A setting, a domain or a model cannot be used."""


class FileError(AspectstreamError):
    """An input file cannot be read as a whole."""


class ReviewError(AspectstreamError):
    """One record is not a review that we can analyse. In the stream it is a dead letter."""
