import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def no_outside_hosts(tmp_path_factory):
    """Point every download at a closed loopback port, unless a test starts its own server."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEGBENCH_GEO_URL", "http://127.0.0.1:9/geo")
        patch.setenv("DEGBENCH_BIOCONDUCTOR_URL", "http://127.0.0.1:9/bioconductor")
        patch.setenv("DEGBENCH_ARRAYEXPRESS_URL", "http://127.0.0.1:9/arrayexpress")
        patch.setenv("DEGBENCH_MSIGDB_URL", "http://127.0.0.1:9/msigdb")
        patch.setenv("DEGBENCH_REACTOME_URL", "http://127.0.0.1:9/reactome")
        patch.setenv("DEGBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("no_proxy", "127.0.0.1")
        yield
