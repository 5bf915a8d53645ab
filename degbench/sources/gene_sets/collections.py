"""Resolve the entries of `gene_sets`, downloading those that are names."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from degbench.common.errors import InputError, format_list
from degbench.settings.base import convert_to_list
from degbench.settings.findings import COLLECTION_NAMES
from degbench.sources.download.cache import fetch_file
from degbench.sources.gene_sets.gmt import GeneSet, read_gmt


class _Release(NamedTuple):
    cache_name: str
    url: str
    credit: str


_HALLMARK_FILE = "h.all.v2024.1.Hs.symbols.gmt"
# Fixed releases, so that a configuration gives the same sets in any year.
_RELEASES = {
    "hallmark": _Release(
        _HALLMARK_FILE,
        f"https://data.broadinstitute.org/gsea-msigdb/msigdb/release/2024.1.Hs/{_HALLMARK_FILE}",
        "MSigDB Hallmark 2024.1 (Liberzon et al. 2015), © Broad Institute, MIT and the Regents of "
        "the University of California, CC BY 4.0",
    ),
    "reactome": _Release(
        "ReactomePathways.97.gmt.zip",
        "https://download.reactome.org/97/ReactomePathways.gmt.zip",
        "Reactome release 97 (Milacic et al. 2024), CC0",
    ),
}


class Collection(NamedTuple):
    name: str
    sets: list[GeneSet]
    path: Path | None = None
    credit: str = ""
    """Only a named collection has one. Its genes are human."""

    @classmethod
    def from_mapping(cls, sets: Mapping[str, Iterable[str]]) -> Collection:
        members = (list(dict.fromkeys(map(str, convert_to_list(genes)))) for genes in sets.values())
        items = [GeneSet(str(name), "", genes) for name, genes in zip(sets, members, strict=True)]
        if not any(item.members for item in items):
            raise InputError("`gene_sets` holds no genes.")
        return cls("your sets", items)


def load_collection(entry: str) -> Collection:
    if release := _RELEASES.get(entry):
        path, _ = fetch_file(release.cache_name, release.url, read_gmt)
        return Collection(entry, read_gmt(path), path, release.credit)
    if not (path := Path(entry).expanduser()).exists():
        raise InputError(
            f"`gene_sets`: there is no file {path}, and the names are "
            f"{format_list(COLLECTION_NAMES)}. Give each as an entry of its own."
        )
    return Collection(path.name, read_gmt(path), path.resolve())


def load_collections(entries: Iterable[str]) -> list[Collection]:
    return list(map(load_collection, entries))
