"""What the names of files and columns say about sequencing data. It avoids NumPy."""

import re
from collections.abc import Callable, Sequence

TABLE_SUFFIX = (
    r"\.(txt|tsv|csv|tab|tabular|sf|out|results|[a-z_-]*counts?|cnt|htseq|xlsx?"
    r"|[fr]pkm(_tracking)?|tpm)(\.gz)?$"
)
ALIGNMENT_SUFFIX = r"\.(bam|sam|cram)$"
_TOOL_SUFFIX = (
    r"(^|[._-]*)(ReadsPerGene|Aligned)\.(sortedByCoord\.)?out$"
    r"|(^|[._-]+)(quant(\.genes)?|abundance|accepted_hits|genes|isoforms|htseq|sorted|markdup"
    r"|(feature|raw|read|gene)?counts?)$"
)
_NORMALIZED = re.compile(
    r"(?i)[fr]pkm|(?<![a-z])([tcr]pms?|tmm|vst|rlog|norm)(?![a-z\d])|normali[sz]ed|normcount"
)
NOT_NORMALIZED = re.compile(
    r"(?i)((?<![a-z])(un|non|not|pre|before|without)[\W_]+|un|non|not|pre)norm(ali[sz]ed)?"
)
_COUNTS = re.compile(r"(?i)count(?![ry])|(?<![a-z])(raw|reads)(?![a-z])|htseq|ReadsPerGene")
_OTHER_CONTENT = re.compile(
    r"(?i)(^|[._-])(readme|filelist|md5\w*|metadata|coldata|sample_?(sheet|info)|barcodes)\b"
    r"|^(samples|design|targets)\.|\.summary(\.gz)?$|SJ\.out\.tab|Log\.(\w+\.)?out|\.log$"
)
_TRANSCRIPTS = re.compile(r"(?i)isoform|transcripts?(?![a-z])|(?<![a-z])exons?(?![a-z])|quant\.sf")


def find_normalized_unit(name: str) -> str:
    """The word, such as FPKM, by which `name` says that values are normalised."""
    return match[0] if (match := _NORMALIZED.search(NOT_NORMALIZED.sub(" ", name))) else ""


def is_count_name(name: str) -> bool:
    return bool(_COUNTS.search(name)) and not find_normalized_unit(name)


def find_counting_tool(header: Sequence[str]) -> str:
    is_featurecounts = list(header[:6]) == ["Geneid", "Chr", "Start", "End", "Strand", "Length"]
    return "featureCounts" if is_featurecounts else ""


def is_auxiliary_file(name: str) -> bool:
    """Whether a file is hidden, or named like a log, a sample sheet or a tool's summary."""
    name = name.rsplit("/", 1)[-1]
    return name.startswith(".") or bool(_OTHER_CONTENT.search(name))


def is_table_name(name: str) -> bool:
    return bool(re.search(TABLE_SUFFIX, name, re.IGNORECASE)) and not is_auxiliary_file(name)


def rank_file(name: str) -> tuple[bool, int]:
    """Genes sort before transcripts, and counts before unstated, then normalised, values."""
    kind = 0 if is_count_name(name) else 2 if find_normalized_unit(name) else 1
    return bool(_TRANSCRIPTS.search(name)), kind


def select_best[T](items: Sequence[T], rank: Callable[[T], tuple[int, ...]]) -> list[T]:
    best = min(map(rank, items), default=None)
    return [item for item in items if rank(item) == best]


def get_sample_stem(name: str) -> str:
    """`a` for `bam/a.sorted.bam`, `a_ReadsPerGene.out.tab` and `a/quant.sf`."""
    if not re.search(suffix := f"(?i){TABLE_SUFFIX}|{ALIGNMENT_SUFFIX}", name):
        return name
    *directories, stem = re.split(r"[/\\]", re.sub(suffix, "", name))
    while (shorter := re.sub(f"(?i){_TOOL_SUFFIX}", "", stem)) != stem:
        stem = shorter
    return stem or next(reversed(directories), name)


def find_accession(name: str) -> str:
    match = re.search(r"(?i)(?<![a-z])GSM\d+", name)
    return match[0].upper() if match else ""
