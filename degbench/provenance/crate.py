"""Describe an archive as an RO-Crate 1.2."""

import json
from datetime import UTC, datetime
from mimetypes import guess_file_type
from pathlib import Path
from typing import Any
from urllib.parse import quote

from degbench.common.files import hash_file
from degbench.provenance.manifest import MANIFEST_PATH, Manifest, list_files

CRATE_NAME = "ro-crate-metadata.json"
_SPECIFICATION = "https://w3id.org/ro/crate/1.2"


def _format_links(*names: str) -> list[dict[str, str]]:
    return [{"@id": quote(name)} for name in names]


def _describe_file(path: Path, name: str) -> dict[str, Any]:
    media_type, compression = guess_file_type(path)
    return {
        "@id": quote(name),
        "@type": "File",
        "name": path.name,
        "encodingFormat": f"application/{compression}" if compression else media_type,
        "contentSize": str(path.stat().st_size),
        "sha256": hash_file(path),
    }


def write_crate(directory: Path, manifest: Manifest, license_id: str | None) -> None:
    """Describe every file in `directory`. `license_id` is an SPDX identifier."""
    files = {path.relative_to(directory).as_posix(): path for path in list_files(directory)}
    subjects = [*manifest.configuration["datasets"], *manifest.configuration["studies"]]
    license_url = license_id and f"https://spdx.org/licenses/{quote(license_id)}"
    entities: list[dict[str, Any]] = [
        {
            "@id": CRATE_NAME,
            "@type": "CreativeWork",
            "conformsTo": {"@id": _SPECIFICATION},
            "about": {"@id": "./"},
        },
        {
            "@id": "./",
            "@type": "Dataset",
            "name": f"Differential expression: {', '.join(subjects)}",
            "description": "A run of degbench with its inputs. `degbench verify` repeats it.",
            "datePublished": datetime.now(UTC).date().isoformat(),
            "license": {"@id": license_url} if license_id else "No licence is stated.",
            "hasPart": _format_links(*files),
            "mentions": {"@id": "#run"},
        },
        {
            "@id": "#run",
            "@type": "CreateAction",
            "name": "degbench run",
            "instrument": {"@id": "#degbench"},
            "object": _format_links(*manifest.inputs),
            "result": _format_links(*manifest.outputs, MANIFEST_PATH),
        },
        {
            "@id": "#degbench",
            "@type": "SoftwareApplication",
            "name": "degbench",
            "version": manifest.environment.version,
        },
        *(_describe_file(path, name) for name, path in files.items()),
    ]
    if license_id:
        entities.append({"@id": license_url, "@type": "CreativeWork", "name": license_id})
    graph = [{key: value for key, value in entity.items() if value} for entity in entities]
    crate = {"@context": f"{_SPECIFICATION}/context", "@graph": graph}
    (directory / CRATE_NAME).write_text(json.dumps(crate, indent=1) + "\n")
