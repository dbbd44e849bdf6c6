"""Forelook's exceptions. Each message names the cause and a remedy.

An argument of the wrong type raises Python's own `TypeError`.
"""


class Error(Exception):
    """The base of the others, and any failure that has no class of its own."""


class FileError(Error, OSError):
    """The system refused something, such as reading or writing a file."""


class FileMissingError(FileError, FileNotFoundError):
    """A file or a folder is not there."""


class InvalidFileError(Error, ValueError):
    """A file is damaged, or is another kind of file."""


class NewerFormatError(InvalidFileError):
    """A file was written by a later release of Forelook."""


class InvalidFrameError(Error, ValueError):
    """An array has the shape of neither a picture nor a row of features."""


class FeatureWidthError(InvalidFrameError):
    """A row has more or fewer features than the model takes."""


class InvalidTimeError(Error, ValueError):
    """A time is not a number, or is too large to be in seconds."""


class InvalidOptionError(Error, ValueError):
    """An option has a value that cannot be used."""


class CannotAnnounceError(InvalidOptionError):
    """The model cannot announce at the precision that was asked for."""


class NoBackboneError(Error):
    """The model was trained on features from elsewhere, and takes no pictures."""


class BackboneMissingError(Error):
    """The weights of the model's backbone could not be found or downloaded."""


class WrongExtractorError(Error):
    """A backbone is not the one that the model was trained with."""
