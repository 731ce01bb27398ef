"""What can go wrong with a file."""

from harnest.domain.common.errors import RunFailed


class AssetStoreError(RunFailed):
    """A file could not be saved or read. It is the base of the other errors here."""


class AssetNotFoundError(AssetStoreError):
    """The file does not exist, has expired, or belongs to another session."""

    def __init__(self, message: str = "There is no such file in this session") -> None:
        super().__init__(message)


class AssetQuotaError(AssetStoreError):
    """The file, or all of its user's files, would be larger than a limit allows."""


class AssetValidationError(AssetStoreError, ValueError):
    """The file is damaged, is not of its stated type, or breaks a constraint."""
