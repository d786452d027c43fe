"""Weights that are replaced without relinking."""

import json
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from firmware_support import build_here, host_outputs, need_core, samples_for, trained

import npu_mlir
from npu_mlir import firmware
from npu_mlir.cli import npuc
from npu_mlir.runtime import sources

OK, MISSING, MISALIGNED, OTHER_VERSION, TRUNCATED, DAMAGED, OTHER_MODEL = range(7)
# It loads each file at an offset from aligned memory, which ends where the file does.
MAIN = r"""
#include <stdlib.h>
#include "kws.h"
static kws_model model;
int main(int count, char **words) {
    if (kws_run(&model) != NPU_BLOB_MISSING || kws_self_test(&model) != -1) return 1;
    for (int i = 2; i < count; i++) {
        FILE *file = fopen(words[i], "rb");
        fseek(file, 0, SEEK_END);
        const size_t size = (size_t)ftell(file);
        const size_t offset = i + 1 < count ? 0 : (size_t)atoi(words[1]);
        char *blob = (char *)malloc(offset + size) + offset;
        rewind(file);
        if (fread(blob, 1, size, file) != size) return 1;
        printf("%d ", (int)kws_load(&model, blob, size));
    }
    const npu_quantization *x = kws_quantization_input_x(&model);
    const npu_quantization *y = kws_quantization_output_y(&model);
    printf("%d %s ", kws_self_test(&model), kws_model_hash(&model));
    printf("%.9g %d %.9g %d", x->scale, (int)x->zero_point, y->scale, (int)y->zero_point);
    if (!fread(kws_input_x(&model), KWS_INPUT_X_BYTES, 1, stdin) || kws_run(&model)) return 1;
    for (int i = 0; i < KWS_OUTPUT_Y_COUNT; i++) printf(" %d", kws_output_y(&model)[i]);
    fflush(stdout);
    _Exit(0);
}"""
TARGET = "cortex-m4"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    firmware.package({"kws": trained(0, TARGET)}, folder, weights="blob")
    build_here(folder, MAIN, "-fsanitize=address")
    (folder / "first.npuw").write_bytes((folder / "kws.npuw").read_bytes())
    return folder


def assert_runs_as(model, library, second, status, offset=0):
    """After it has loaded the first blob, and then been offered the second."""
    (library / "second.npuw").write_bytes(second)
    (sample,) = samples_for(model, 1)
    command = [library / "program", str(offset), "first.npuw", "second.npuw"]
    said = subprocess.check_output(command, cwd=library, input=sample["x"].tobytes()).split()
    assert list(map(int, said[:3])) == [OK, status, 0]
    assert b'MODEL_HASH "%s"' % said[3] in model.files("c", "kws.c")[Path("kws.h")]
    ends = [(end.scale, end.zero_point) for end in (model.inputs["x"], model.outputs["y"])]
    assert np.array_equal(np.float32(said[4:8]), np.float32(ends).ravel())
    assert list(map(int, said[8:])) == model.run(sample)["y"].ravel().tolist()


def test_a_retrained_model_brings_its_zero_points_scales_and_answers(library, tmp_path):
    first, second = trained(0, TARGET), trained(3, TARGET, layer="renamed")
    assert first.inputs["x"].zero_point != second.inputs["x"].zero_point
    second.save(tmp_path / "v2.npum")
    before = {path: path.read_bytes() for path in library.glob("src/*")}
    assert (
        npuc.main(["package", f"kws={tmp_path}/v2.npum", "--weights=update", "-o", str(library)])
        == 0
    )
    assert before == {path: path.read_bytes() for path in library.glob("src/*")}
    assert_runs_as(second, library, (library / "kws.npuw").read_bytes(), OK)


@pytest.mark.parametrize("core", ["cortex-m0", "cortex-m4", "cortex-m55", "rv32v"])
def test_a_core_runs_from_a_blob(tmp_path, core):
    need_core(core)
    samples = samples_for(model := trained(0, core))
    found = firmware.run(model, samples, weights="blob", folder=tmp_path)
    np.testing.assert_equal(found.outputs, host_outputs(model, samples))
    assert "net_load" in found.symbols
    assert not [name for name in found.symbols if name.startswith("constant")]
    assert found.constants >= (tmp_path / "net.npuw").stat().st_size > model.memory.weights


def test_bench_measures_what_a_blob_costs(tmp_path, capsys):
    need_core(TARGET)
    trained(0, TARGET).save(path := tmp_path / "m.npum")
    assert npuc.main(["bench", str(path), "--json", "--weights=blob"]) == 0
    found = json.loads(capsys.readouterr().out)
    linked = firmware.run(trained(0, TARGET), samples_for(trained(0, TARGET)))
    assert found["exact"]
    assert found["instructions"] > linked.instructions


def with_word(blob, index, value):
    return blob[: 4 * index] + struct.pack("<I", value) + blob[4 * index + 4 :]


@pytest.mark.parametrize(
    ("spoil", "status"),
    [
        (lambda blob: b"\xff" * len(blob), MISSING),
        (lambda blob: with_word(blob, 1, 2), OTHER_VERSION),
        (lambda blob: blob[:-1], TRUNCATED),
        (lambda blob: blob[:20], TRUNCATED),
        (lambda blob: with_word(blob, 2, 8), DAMAGED),
        (lambda blob: with_word(blob, 2, len(blob) - 16), DAMAGED),
        (lambda blob: with_word(blob, 4, 0), DAMAGED),
        (lambda blob: with_word(blob, 9, 1 << 30), DAMAGED),
        (lambda blob: blob[:-1] + bytes([blob[-1] ^ 1]), DAMAGED),
    ],
)
def test_a_spoiled_blob_is_refused_and_the_earlier_one_stays(library, spoil, status):
    assert_runs_as(
        trained(0, TARGET), library, spoil((library / "first.npuw").read_bytes()), status
    )


def test_a_misaligned_blob_is_refused(library):
    blob = (library / "first.npuw").read_bytes()
    assert_runs_as(trained(0, TARGET), library, blob, MISALIGNED, offset=8)


@pytest.mark.parametrize("options", [{"target": TARGET, "width": 5}, {"target": "cortex-m55"}])
def test_the_blob_of_another_model_is_refused_by_the_host_and_the_device(
    library, tmp_path, options
):
    other = {"kws": trained(0, **options)}
    with pytest.raises(npu_mlir.CompileError, match="the new model needs other code"):
        firmware.update_weights(other, library)
    firmware.package(other, tmp_path, weights="blob")
    assert_runs_as(trained(0, TARGET), library, (tmp_path / "kws.npuw").read_bytes(), OTHER_MODEL)


def test_an_update_needs_a_library_with_a_blob(tmp_path):
    firmware.package({"kws": trained(0)}, tmp_path)
    for name, message in (("kws", "its weights are linked"), ("vww", "has no model vww")):
        with pytest.raises(npu_mlir.CompileError, match=message):
            firmware.update_weights({name: trained(0)}, tmp_path)


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("formats/*/*.npuw")), ids=lambda p: p.parent.name
)
def test_a_stored_blob_still_opens(tmp_path, path):
    blob = path.read_bytes()
    assert struct.unpack_from("<4s4xII", blob) == (b"NPUW", len(blob), zlib.crc32(blob[16:]))
    main = (
        sources.amalgamate(["emitted/blob_types.h", "emitted/blob.h"])
        + r"""
        static union { uint8_t bytes[8192]; uint64_t alignment; } slot;
        int main(void) {
            const size_t size = fread(slot.bytes, 1, sizeof slot, stdin);
            if (npu_check_blob(slot.bytes, size, 8, "e84e70dc1fe96e20") != NPU_BLOB_OK) return 1;
            const npu_quantization *ends = npu_blob_piece(slot.bytes, 1);
            printf("%s %d", (const char *)npu_blob_piece(slot.bytes, 0), (int)ends[1].zero_point);
            return 0;
        }"""
    )
    said = subprocess.check_output([build_here(tmp_path, main)], input=blob)
    assert said == b"821953113837005d 19"
