"""The GEO platforms that correspond to ArrayExpress's array designs."""

_GEO_PLATFORMS = {
    "A-AFFY-1": "GPL8300",  # HG_U95Av2
    "A-AFFY-2": "GPL198",  # ATH1-121501
    "A-AFFY-6": "GPL81",  # MG_U74Av2
    "A-AFFY-18": "GPL85",  # RG_U34A
    "A-AFFY-19": "GPL86",  # RG_U34B
    "A-AFFY-33": "GPL96",  # HG-U133A
    "A-AFFY-34": "GPL97",  # HG-U133B
    "A-AFFY-37": "GPL571",  # HG-U133A_2
    "A-AFFY-41": "GPL201",  # HG-Focus
    "A-AFFY-43": "GPL1355",  # Rat230_2
    "A-AFFY-44": "GPL570",  # HG-U133_Plus_2
    "A-AFFY-45": "GPL1261",  # Mouse430_2
}


def get_geo_platform(platform: str) -> str:
    """The GPL accession of an array design, or blank if unknown. Other names are unchanged."""
    if platform.startswith("A-GEOD-"):  # imported from GEO under the same number
        return platform.replace("A-GEOD-", "GPL")
    return _GEO_PLATFORMS.get(platform, "") if platform.startswith("A-") else platform
