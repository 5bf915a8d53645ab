"""Redirect public URLs to the mirrors that environment variables name.

Sources and lock files hold public URLs, so that a lock file works with any mirror.
"""

import os
import re

_MIRROR_VARIABLES = {
    "https://ftp.ncbi.nlm.nih.gov/geo": "DEGBENCH_GEO_URL",
    "https://www.ncbi.nlm.nih.gov/geo": "DEGBENCH_GEO_URL",
    "https://ftp.ncbi.nlm.nih.gov": "DEGBENCH_GEO_URL",
    "https://ftp.ebi.ac.uk/biostudies": "DEGBENCH_ARRAYEXPRESS_URL",
    "https://www.ebi.ac.uk/biostudies": "DEGBENCH_ARRAYEXPRESS_URL",
    "https://bioconductor.org": "DEGBENCH_BIOCONDUCTOR_URL",
    "https://data.broadinstitute.org/gsea-msigdb": "DEGBENCH_MSIGDB_URL",
    "https://download.reactome.org": "DEGBENCH_REACTOME_URL",
}


def remove_credentials(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", url)


def apply_mirror(url: str) -> str:
    for prefix, variable in _MIRROR_VARIABLES.items():
        if url.startswith(f"{prefix}/") and (mirror := os.getenv(variable, "").rstrip("/")):
            # A mirror holds NCBI's other directories, such as `gene`, beside `geo`.
            base_url = mirror if prefix.endswith("/geo") else mirror.removesuffix("/geo")
            return base_url + url.removeprefix(prefix)
    return url
