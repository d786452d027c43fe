"""Config files as people save them give what the clean file gives."""

import pytest
from configs import CONFIGS

from npu_mlir.targets import load_target


def assert_same(folder, name, text, **how):
    (read, clean_text), path = CONFIGS[name], folder / name
    path.write_text(clean_text)
    clean = read(path)
    path.write_text(text, **how)
    if read is load_target:  # a target keeps its file's text
        assert read(path).npu == clean.npu
    else:
        assert read(path) == clean


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("name", CONFIGS)
def test_encodings(tmp_path, name, encoding):
    comment = "" if name.endswith(".json") else "# \u914d\u7f6e\n"
    assert_same(tmp_path, name, comment + CONFIGS[name][1], encoding=encoding, newline="\r\n")
