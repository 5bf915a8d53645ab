from tests.sources.conftest import cache_directory, publish_file, start_mirror, write_file

__all__ = ["cache_directory", "publish_file", "start_mirror", "write_file"]
