"""The emulated firmware and the self-test feed a streamed input its rows."""

import subprocess

from firmware_support import build_here, need_core
from models import assert_same_bytes, run, stacked
from stream_support import both, network

from npu_mlir import firmware


def test_firmware_feeds_the_rows():
    need_core("cortex-m4")
    streamed, whole, samples = both(network(), target="cortex-m4", integer_io=True, opt="size")
    assert_same_bytes(run(whole, samples), stacked(firmware.run(streamed, samples).outputs))


def test_the_self_test_feeds_the_rows(tmp_path):
    firmware.package({"net": both(network(), integer_io=True)[0]}, tmp_path)
    main = '#include "net.h"\nstatic net_model m;\nint main(void) { return net_self_test(&m); }\n'
    assert subprocess.run([build_here(tmp_path, main, "-O1")], check=False).returncode == 0
