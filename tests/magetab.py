"""Write invented ArrayExpress records into a mirror's directory."""

import zipfile

import numpy as np
import pandas as pd

ACCESSION = "E-MTAB-9000001"
ARRAYS = [f"array {number}" for number in range(1, 7)]
GROUPS = ["normal"] * 3 + ["tumor"] * 3
CONTRAST = {"by": "disease", "reference": "normal", "test": "tumor"}
OLD_TREE = "ftp://ftp.ebi.ac.uk/pub/databases/microarray/data/experiment/MTAB"


def get_record_directory(mirror, accession=ACCESSION):
    prefix, _, number = accession.rpartition("-")
    directory = mirror / f"arrayexpress/fire/{prefix}-/{number.zfill(3)[-3:]}/{accession}/Files"
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def format_rows(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def write_record(mirror, columns, accession=ACCESSION, author="Example", protocol="RMA, log2."):
    """`columns` are the SDRF's pairs of a heading and its cells, or one cell for all rows."""
    directory = get_record_directory(mirror, accession)
    idf = [
        ("Investigation Title", "An invented study"),
        ("Person Last Name", author),
        ("Protocol Name", "P-1"),
        ("Protocol Type", "bioassay_data_transformation"),
        ("Protocol Description", protocol),
        ("SDRF File", f"{accession}.sdrf.txt"),
    ]
    (directory / f"{accession}.idf.txt").write_text(format_rows(idf))
    table = pd.DataFrame(dict(enumerate(cells for _, cells in columns)))
    rows = [[heading for heading, _ in columns], *table.to_numpy()]
    (directory / f"{accession}.sdrf.txt").write_text(format_rows(rows))
    return directory


def build_columns(*extra_columns, design="A-MEXP-9000", arrays=ARRAYS, groups=GROUPS):
    return [
        ("Source Name", [f"donor of {name}" for name in arrays]),
        ("Characteristics[organism]", "Homo sapiens"),
        ("Label", "biotin"),
        ("Assay Name", arrays),
        ("Array Design REF", design),
        *extra_columns,
        ("Factor Value[disease]", groups),
    ]


def generate_values(arrays=ARRAYS, probe_count=300):
    """Log2 values. The first ten probes are 3 higher in the second half of the arrays."""
    rng = np.random.default_rng(0)
    values = rng.normal(8, 1.5, (probe_count, 1)) + rng.normal(0, 0.2, (probe_count, len(arrays)))
    values[:10, len(arrays) // 2 :] += 3
    return pd.DataFrame(values.round(4), [f"{1000 + i}_at" for i in range(probe_count)], arrays)


def format_matrix(quantities, corner="Hybridization REF", prefix=""):
    """`quantities` maps each name to its probes × arrays."""
    table = pd.concat(quantities, axis=1).swaplevel(axis=1).sort_index(axis=1, ascending=False)
    arrays, names = zip(*table.columns, strict=True)
    body = table.rename(index=lambda probe: prefix + probe).to_csv(
        sep="\t", header=False, na_rep="null"
    )
    return format_rows([(corner, *arrays), ("Composite Element REF", *names)]) + body


def write_matrix_record(mirror, accession=ACCESSION, **options):
    columns = build_columns(("Derived Array Data Matrix File", "matrix.txt"), **options)
    directory = write_record(mirror, columns, accession)
    (directory / "matrix.txt").write_text(format_matrix({"RMA": generate_values()}))
    return directory


def write_raw_record(mirror, contents, groups=GROUPS, accession=ACCESSION, **options):
    """`contents` maps the names of CEL files to bytes. The SDRF always says A-AFFY-33."""
    columns = build_columns(
        ("Array Data File", list(contents)),
        ("Comment [ArrayExpress FTP file]", f"{OLD_TREE}/{accession}/{accession}.raw.1.zip"),
        design="A-AFFY-33",
        arrays=[f"array {number + 1}" for number in range(len(contents))],
        groups=groups,
    )
    directory = write_record(mirror, columns, accession, **options)
    for name, content in contents.items():
        (directory / name).write_bytes(content)
    return directory


def move_into_bundle(directory, bundle_name, names):
    with zipfile.ZipFile(directory / bundle_name, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.write(directory / name, name)
            (directory / name).unlink()
