"""Symbols for the genes of sequencing data. Without them, the analysis continues."""

from dataclasses import dataclass, field
from typing import Self

from degbench.common.errors import DownloadError, InputError
from degbench.common.notes import Note
from degbench.sources.annotation import gene_info
from degbench.sources.annotation.columns import ENSEMBL_GENE
from degbench.sources.annotation.symbols import has_values
from degbench.sources.dataset import SYMBOL_TOPIC, Dataset, replace_symbols, update_dataset
from degbench.sources.download import cache
from degbench.sources.download.lock import ABSENT, get_active_lock
from degbench.sources.download.transfer import OPTIONAL_POLICY

_NCBI_GENES_URL = (
    "https://ftp.ncbi.nlm.nih.gov/geo/rnaseq_counts/annot/Human.GRCh38.p13.annot.tsv.gz"
)
_JOINED_ID = rf"{ENSEMBL_GENE}(?:_PAR_Y)?[|_:](?P<symbol>[A-Za-z\d][^|]*)"
_HOUSEKEEPING_GENES = ("ACTB", "GAPDH", "B2M", "PPIA", "TBP", "PGK1", "RPLP0", "SDHA", "YWHAZ")


@dataclass
class GeneAnnotation:
    entry: cache.CacheEntry | None = None
    states: dict[str, str | None] = field(default_factory=dict)
    """The cache entries that were consulted, as `fetch_source` returns them."""
    errors: list[str] = field(default_factory=list)

    @classmethod
    def from_species(cls, species: tuple[str, ...], is_from_ncbi: bool) -> Self:
        """NCBI's counts have their own table of genes. It and `gene_info` back each other up."""
        organisms = [name for name, latin in gene_info.SPECIES.items() if species == (latin,)]
        urls = list(map(gene_info.get_url, organisms))
        if organisms == ["human"]:
            urls.insert(0 if is_from_ncbi else 1, _NCBI_GENES_URL)
        by_name = {url.rsplit("/", 1)[1]: url for url in urls}
        # A locked fallback stays in use when the preferred file becomes reachable.
        locked = get_active_lock().read_checksums()
        annotation = cls()
        for name in sorted(by_name, key=lambda name: name not in locked):
            if not annotation.entry:
                annotation._fetch_table(name, by_name[name])
        return annotation

    def _fetch_table(self, name: str, url: str) -> None:
        self.states[name] = None
        try:
            self.entry = cache.fetch_optional_file(
                name, url, gene_info.read_symbols, OPTIONAL_POLICY
            )
        except (DownloadError, InputError) as error:
            self.errors.append(str(error))
        else:
            self.states[name] = self.entry[1].sha256 if self.entry else ABSENT
            self.errors += [] if self.entry else [f"The server has no {name}."]

    def attach_symbols(self, dataset: Dataset) -> Dataset:
        if has_values((dataset := _copy_joined_symbols(dataset)).probes, "symbol"):
            return dataset
        if self.entry:
            try:
                return gene_info.map_gene_ids(dataset, *self.entry)
            except InputError as error:
                self.errors.insert(0, str(error))
        notes = [
            Note(SYMBOL_TOPIC, f"Left blank. {text}", warning=True) for text in self.errors[:1]
        ]
        return update_dataset(dataset, notes)


def _copy_joined_symbols(dataset: Dataset) -> Dataset:
    ids = dataset.probes.index
    if has_values(dataset.probes, "symbol") or ids[:100].str.fullmatch(_JOINED_ID).mean() < 0.5:
        return dataset
    symbols = ids.str.extract(f"^{_JOINED_ID}$")["symbol"].fillna("")
    note = Note(SYMBOL_TOPIC, "The gene ids end in symbols.")
    return replace_symbols(dataset, dataset.probes.assign(symbol=symbols.array), note, None)


def copy_symbol_ids(dataset: Dataset) -> Dataset:
    """Fill in the symbols of a table whose ids are symbols, or end in them: `ENSG…|TP53`."""
    ids = (dataset := _copy_joined_symbols(dataset)).probes.index
    if has_values(dataset.probes, "symbol") or ids.str.upper().isin(_HOUSEKEEPING_GENES).sum() < 3:
        return dataset
    note = Note(SYMBOL_TOPIC, "The gene ids are symbols.")
    return replace_symbols(dataset, dataset.probes.assign(symbol=ids.array), note, None)
