"""Generated CEL files, chip definitions and R packages. All their values are invented."""

import gzip
import io
import struct
import tarfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from degbench.sources.latin_square import build_concentrations

FORMATS = ("text", "binary", "console")


def _format_header(chip, columns, rows):
    return f"Cols={columns}\nRows={rows}\nDatHeader=[0..9] a: \x14  \x14 {chip}.1sq \x14  \x14 6\n"


def _encode_text(chip, cells):
    rows, columns = cells.shape
    lines = "".join(
        f"{x:3}\t{y:3}\t{value:.1f}\t1.0\t 16\n" for (y, x), value in np.ndenumerate(cells)
    )
    text = (
        f"[CEL]\nVersion=3\n\n[HEADER]\n{_format_header(chip, columns, rows)}"
        "Algorithm=Percentile\nAlgorithmParameters=Percentile:75\n\n[INTENSITY]\n"
        f"NumberCells={cells.size}\nCellHeader=X\tY\tMEAN\tSTDV\tNPIXELS\n{lines}\n"
        "[MASKS]\nNumberCells=0\nCellHeader=X\tY\n\n[OUTLIERS]\nNumberCells=0\nCellHeader=X\tY\n"
    )
    return text.replace("\n", "\r\n").encode()


def _encode_binary(chip, cells):
    rows, columns = cells.shape
    records = np.ones(cells.size, "<f4,<f4,<i2")
    records["f0"] = cells.ravel()
    texts = _format_header(chip, columns, rows).encode(), b"Percentile", b"Percentile:75"
    strings = b"".join(struct.pack("<i", len(text)) + text for text in texts)
    start = struct.pack("<5i", 64, 4, rows, columns, cells.size)
    return start + strings + struct.pack("<4i", 2, 0, 0, 0) + records.tobytes()


def _encode_console(chip, cells):
    def pack_bytes(data):
        return struct.pack(">i", len(data)) + data

    def pack_wide(text):
        return struct.pack(">i", len(text)) + text.encode("utf-16-be")

    parameters = {
        "affymetrix-array-type": chip.encode("utf-16-be").ljust(200, b"\0"),
        "affymetrix-cel-rows": struct.pack(">i12x", cells.shape[0]),
        "affymetrix-cel-cols": struct.pack(">i12x", cells.shape[1]),
    }
    header = pack_bytes(b"affymetrix-calvin-intensity") + pack_bytes(b"id") + pack_wide("") * 2
    header += struct.pack(">i", len(parameters))
    header += b"".join(pack_wide(k) + pack_bytes(v) + pack_wide("") for k, v in parameters.items())
    data = struct.pack(">2B2i", 59, 1, 1, len(header) + 14) + header + bytes(4)
    data += struct.pack(">3i", 0, len(data) + 16, 2) + pack_wide("")
    for name, values in (("Intensity", cells), ("StdDev", np.ones_like(cells))):
        body = pack_wide(name) + struct.pack(">2i", 0, 1) + pack_wide(name)
        body += struct.pack(">B2i", 6, 4, cells.size)
        start = len(data) + 8 + len(body)
        data += struct.pack(">2i", start, start + 4 * cells.size) + body
        data += values.astype(">f4").tobytes()
    return data


def encode_cel(chip, cells, file_format="binary"):
    """`cells` is rows × columns."""
    encoders = {"text": _encode_text, "binary": _encode_binary, "console": _encode_console}
    return encoders[file_format](chip, cells)


def write_tar(path, members, mode="w"):
    """`members` maps names to bytes."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, mode) as tar:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


@dataclass
class RObject:
    """A vector or list with attributes or, without a `value`, an S4 object with slots."""

    value: object
    attributes: dict


def _serialize_pairlist(items):
    pairs = (
        struct.pack(">2i", 0x402, 1) + _serialize(name) + _serialize(value)
        for name, value in items.items()
    )
    return b"".join(pairs) + _serialize(None)


def _serialize(value, flags=0):
    """R's XDR format. A dict is an environment, a tuple a list, and a list a character vector."""
    match value:
        case None:
            return struct.pack(">i", 254)
        case str():
            return struct.pack(">2i", 0x40009, len(value)) + value.encode()
        case RObject(None, slots):
            return struct.pack(">i", 0x10319) + _serialize_pairlist(slots)
        case RObject(inner, attributes):
            return _serialize(inner, 0x200) + _serialize_pairlist(attributes)
        case dict():
            return struct.pack(">3i", 4, 0, 242) + _serialize_pairlist(value) + _serialize(None) * 2
        case list() | tuple():
            kind = 16 if isinstance(value, list) else 19
            return struct.pack(">2i", kind | flags, len(value)) + b"".join(map(_serialize, value))
    kind, dtype = (13, ">i4") if value.dtype.kind == "i" else (14, ">f8")
    return struct.pack(">2i", kind | flags, value.size) + value.astype(dtype).tobytes("F")


def create_matrix(values, column_names):
    return RObject(values, {"dim": np.array(values.shape), "dimnames": (None, list(column_names))})


def write_package(path, data_name, objects):
    content = b"RDX2\nX\n" + struct.pack(">3i", 2, 0x40202, 0x20300) + _serialize_pairlist(objects)
    member = f"{Path(path).name.partition('_')[0]}/data/{data_name}.rda"
    return write_tar(path, {member: gzip.compress(content, 1)}, "w:gz")


@dataclass
class Chip:
    """A chip whose probe sets have 4, 5 or 11 probes, scattered over its cells."""

    name: str = "Test-Chip_1"
    package: str = "testchip1cdf"
    probe_sets: list = field(default_factory=lambda: [f"{index}_at" for index in range(300)])
    shape: tuple = (64, 72)
    """Rows and columns."""

    @cached_property
    def cells(self):
        """By probe set, the indices of its cells."""
        order = np.random.default_rng(0).permutation(np.prod(self.shape))
        ends = np.cumsum(np.resize([11, 11, 4, 5], len(self.probe_sets)))
        return dict(zip(self.probe_sets, np.split(order, ends)[:-1], strict=True))

    def write_definition(self, mirror):
        """`mirror` is the directory that holds `bioconductor`."""
        sets = {
            name: create_matrix(np.column_stack([cells + 1, cells + 1]), ["pm", "mm"])
            for name, cells in self.cells.items()
        }
        size = {"NROW": np.array(self.shape[:1]), "NCOL": np.array(self.shape[1:])}
        objects = {self.package: sets, f"{self.package.removesuffix('cdf')}dim": size}
        directory = Path(mirror, "bioconductor/packages/3.18/data/annotation/src/contrib")
        return write_package(directory / f"{self.package}_2.18.0.tar.gz", self.package, objects)

    def simulate_cells(self, seed, changes=None):
        """Rows × columns. `changes` sets probe sets to 9 plus a log2 change."""
        shared, rng = np.random.default_rng(1), np.random.default_rng([2, seed])
        logs = shared.normal(0, 0.7, np.prod(self.shape))
        for name, cells in self.cells.items():
            level = 2 + shared.exponential(3.5) % 10
            logs[cells] += 9 + changes[name] if name in (changes or ()) else level
            logs[cells] += rng.normal(0, 0.08)
        signal = 2 ** (logs + rng.normal(0, 0.15, logs.size) + rng.normal(0, 0.2))
        return (2 * (signal + rng.normal(80, 8, logs.size))).round().reshape(self.shape) / 2

    def encode_scan(self, seed, changes=None, file_format="binary"):
        """A gzipped CEL file."""
        content = encode_cel(self.name, self.simulate_cells(seed, changes), file_format)
        return gzip.compress(content, 1, mtime=0)


def write_series(mirror, accession, samples, chip, changes):
    """Write the archive of a GEO series. Each sample maps to whether it has the `changes`."""
    members = {
        f"{sample}.CEL.gz": chip.encode_scan(
            int(sample[3:]), {k: v * is_test for k, v in changes.items()}
        )
        for sample, is_test in samples.items()
    }
    directory = Path(mirror, f"geo/series/GSE{accession[3:-3]}nnn/{accession}/suppl")
    return write_tar(directory / f"{accession}_RAW.tar", members)


def build_latin_square():
    """Return a small chip under the real name, and each array's cells with the real design."""
    ids = [f"Expt{number}_R{replicate}" for replicate in (1, 2, 3) for number in range(1, 15)]
    spikes = np.log2(build_concentrations(pd.Series(list(range(1, 15)) * 3, ids)) + 0.03) - 2
    others = [f"{index}_at" for index in range(258)]
    chip = Chip("HG-U133A_tag", "hgu133atagcdf", [*spikes.index, *others], (64, 64))
    return chip, {
        f"12_13_02_U133A_Mer_Latin_Square_{name}": chip.simulate_cells(seed, dict(spikes[name]))
        for seed, name in enumerate(ids)
    }


def write_spike_in_package(mirror):
    chip, arrays = build_latin_square()
    chip.write_definition(mirror)
    matrix = create_matrix(np.column_stack([cells.ravel() for cells in arrays.values()]), arrays)
    batch = RObject(None, {"cdfName": [chip.name], "assayData": {"exprs": matrix}})
    directory = Path(mirror, "bioconductor/packages/3.18/data/experiment/src/contrib")
    write_package(directory / "SpikeIn_1.44.0.tar.gz", "SpikeIn133", {"SpikeIn133": batch})
