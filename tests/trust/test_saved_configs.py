"""Config files as people save them give what the clean file gives."""

import pytest
from configs import CONFIGS

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.targets import load_target

IR = """func.func @main(%x: tensor<2xf32> {npu.name = "#x"}) -> tensor<2xf32> {
  return %x : tensor<2xf32>
}"""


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


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("chip.toml", " = ", " =\N{NO-BREAK SPACE}"),
        ("config.yaml", "LEO", "leo"),
        ("config.yaml", "BITS: 8", 'BITS: "8"'),
        ("config.yaml", "model.pb", r'".\model.pb"'),
        ("compression.cfg", "true", '"TRUE"'),
    ],
)
def test_other_spellings(tmp_path, name, old, new):
    _, text = CONFIGS[name]
    assert old in text
    assert_same(tmp_path, name, text.replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("aipp.cfg", "16", "016", ":4: 016 would be octal"),
        ("aipp.cfg", "16", '"16"', ":4: .* without quotes"),
        ("aipp.cfg", "true", "TRUE", ":6: .* lower case"),
        ("aipp.cfg", "true", "true // on", ":6: .* write '#'"),
        ("aipp.cfg", "static", "STATIC", ":2: .* did you mean 'static'"),
        ("record.txt", "0.1", "0,1", ":4: 0,1 has a comma"),
        ("record.txt", '"conv"', "\u201cconv\u201d", ":2: .* write '\"' instead"),
        ("chip.toml", "cores", "Cores", "did you mean 'cores'"),
    ],
)
def test_the_cause_is_named(tmp_path, name, old, new, message):
    read, text = CONFIGS[name]
    (path := tmp_path / name).write_text(text.replace(old, new), "utf-8")
    with pytest.raises(CompileError, match=message):
        read(path)


@pytest.mark.parametrize(
    ("name", "old"),
    [("record.txt", "conv"), ("compression.cfg", "x.bin"), ("config.yaml", "model")],
)
def test_a_name_in_gbk_is_not_garbled(tmp_path, name, old):
    read, text = CONFIGS[name]
    (path := tmp_path / name).write_text(text.replace(old, "\u5377\u79ef"), "gbk")
    with pytest.raises(CompileError, match=r":\d: this line is not UTF-8"):
        read(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_ir_is_read_like_a_config(tmp_path, encoding):
    (path := tmp_path / "m.mlir").write_text(f"// \u914d\u7f6e\n{IR}", encoding, newline="\r\n")
    assert list(npu_mlir.compile(path).inputs) == ["#x"]
    path.write_text(IR.replace("#x", "#\u5377\u79ef"), "gbk")
    with pytest.raises(CompileError, match=":1: this line is not UTF-8"):
        npu_mlir.compile(path)
