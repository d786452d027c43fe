from npu_mlir.runtime.sources import FOLDER, amalgamate


def test_every_header_counts_towards_an_objects_cache_key():
    for source in FOLDER.glob("*.c"):
        assert '#include "' not in amalgamate([source.name]), source.name
