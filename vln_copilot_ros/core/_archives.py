"""Takes many small files out of one downloaded archive."""

import hashlib
import tarfile
from collections.abc import Sequence
from pathlib import Path
from threading import Event

from vln_copilot_ros.core.download import Download, _fetch_with_retries, _open_client
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import replacing

_MAX_ARCHIVE_BYTES = 256 * 2**20


def unpack_groups(url: str, prefix: str, groups: Sequence[Download], part: Path) -> None:
    """Fetches a .tar.gz that has one top folder, and writes each group whose hash is right.

    The archive's own names choose no path, and no file that exists is overwritten.

    Args:
        url: The archive's.
        prefix: What comes before a file's path in the archive, in the groups' own URLs.
        groups: The files to take. Those of a group that is left out can still be downloaded.
        part: Where the archive is kept meanwhile.

    Raises:
        InputError: The archive cannot be fetched or read.
    """
    limits = {u.removeprefix(prefix): group.size for group in groups for u in group.files}
    contents = {}
    try:
        with _open_client() as client:
            _fetch_with_retries(client, url, part, _MAX_ARCHIVE_BYTES, Event())
        with tarfile.open(part, "r|gz") as archive:
            for member in archive:
                name = member.name.partition("/")[2]
                is_wanted = member.isfile() and member.size <= limits.get(name, -1)
                if is_wanted and (file := archive.extractfile(member)):
                    contents[prefix + name] = file.read()
    except (tarfile.TarError, EOFError, OSError) as error:
        raise InputError(f"{url} is no whole archive: {error}") from error
    finally:
        part.unlink(missing_ok=True)
    for group in groups:
        joined = b"".join(contents.get(address, b"") for address in group.files)
        if hashlib.sha256(joined).hexdigest() == group.sha256:
            for address, path in group.files.items():
                if not path.exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with replacing(path) as draft:
                        draft.write_bytes(contents[address])
