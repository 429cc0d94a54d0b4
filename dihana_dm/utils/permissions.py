"""File modes that make an output no more readable than its most private input."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path


def compute_allowed_mode(
    sources: Iterable[str | os.PathLike[str]], output_path: Path, output_group: int
) -> int:
    """Return the permission bits that a file derived from `sources` may have.

    Args:
        sources: The input files. A path below an archive stands for the archive. An input that
            is not a regular file, such as a pipe or a deleted file, counts as private.
        output_path: The resolved path of the output.
        output_group: The group id of the output.
    """
    mode = 0o777
    for source in set(filter(None, sources)):
        path = Path(os.path.realpath(source))
        file = next((each for each in (path, *path.parents) if os.path.isfile(each)), None)
        if file is None:
            return stat.S_IRWXU
        mode &= _compute_access_mask(file.stat(), stat.S_IROTH, output_group)
        # A directory that also contains the output protects both files alike.
        for directory in set(file.parents).difference(output_path.parents):
            mode &= _compute_access_mask(directory.stat(), stat.S_IXOTH, output_group)
    return mode


def _compute_access_mask(status: os.stat_result, other_bit: int, output_group: int) -> int:
    """Return all bits of each class of users that has the permission `other_bit` in `status`."""
    allows_others = bool(status.st_mode & other_bit)
    allows_group = bool(status.st_mode & other_bit << 3)
    if status.st_gid != output_group:
        allows_group = allows_others = allows_group and allows_others
    return stat.S_IRWXU | stat.S_IRWXG * allows_group | stat.S_IRWXO * allows_others
