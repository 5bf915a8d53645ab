"""Helpers shared by the provenance tests."""

import gzip
import hashlib
import json
from zipfile import ZipFile

from click.testing import CliRunner

from degbench.cli.commands import main
from tests.support import CLEAN

CONTENT = gzip.decompress(CLEAN.read_bytes())
REVISED = gzip.compress(CONTENT.replace(b"\t7.", b"\t6.", 1))


def invoke_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def read_members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members):
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def write_consistent_zip(path, members, manifest):
    """Replace the manifest, and its checksum in the crate's metadata."""
    name, crate_name = "results/manifest.json", "ro-crate-metadata.json"
    content = json.dumps(manifest).encode()
    old, new = (hashlib.sha256(item).hexdigest().encode() for item in (members[name], content))
    changes = {name: content, crate_name: members[crate_name].replace(old, new)}
    return write_members(path, members | changes)
