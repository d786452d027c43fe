"""Our int8 beside the TFLite converter's and ONNX Runtime's, from the same calibration samples.

The figures are SQNRs in dB against the source framework in floats.
"""

from statistics import median

from accuracy_peers import float_outputs, quantized_outputs
from corpus_samples import sources
from scores import outputs_of, sqnr, top1
from tables import command_line, print_header, print_row

import npu_mlir

SMALL = {
    "ResNet-8": "mlperf_resnet8/pretrainedResnet.h5",
    "MLPerf DS-CNN": "mlperf_kws_dscnn/kws_ref_model",
    "MLPerf VWW": "mlperf_vww_mobilenet/vww_96.h5",
    "MLPerf autoencoder": "mlperf_ad_autoencoder/ad01.h5",
    "MobileNetV1 0.25": "mobilenet_v1_025_128/mbnet128_0.25.h5",
    "Arm CNN-S": "arm_kws_cnn_s/CNN_S.pb",
    "Arm DS-CNN-S": "arm_kws_ds_cnn_s/DS_CNN_S.pb",
    "Arm DS-CNN-L": "arm_kws_ds_cnn_l/DS_CNN_L.pb",
}
LARGE = {
    "MIT VWW": "mit_vww_proxyless/model_fp32.pb",
    "ESPCN": "espcn_x2/ESPCN_x2.pb",
    "UltraFace": "ultraface_rfb320/version-RFB-320.onnx",
    "YuNet": "yunet_n/yunet_n_320_320.onnx",
    "FastestDet": "fastestdet/FastestDet.onnx",
    "SINet": "sinet_portrait/SINet_Softmax.onnx",
    "PicoDet-S": "picodet_s/picodet_s_320_coco.onnx",
    "ST MobileNetV2": "st_mobilenet_v2_person/mobilenet_v2_128_0.5.onnx",
}
REFUSED = float("-inf")  # so that a refusal counts against us in a median


def measure(source, count):
    """The peer's SQNR, our gains on it with float and with integer ends, and the top-1 cell."""
    calibration, (samples, labels) = source.calibration(), source.evaluation(count)
    expected = float_outputs(source, samples)
    theirs = max(quantized_outputs(source, calibration, samples), key=lambda r: sqnr(expected, r))
    peer = sqnr(expected, theirs)
    ours = outputs_of(source.compile(calibration=calibration), samples)
    try:
        integer = source.compile(calibration=calibration, integer_io=True)
        integer_gain = sqnr(expected, outputs_of(integer, samples)) - peer
    except npu_mlir.CompileError:
        integer_gain = REFUSED
    results = () if labels is None else (expected, theirs, ours)
    scores = ", ".join(f"{top1(result, labels):.1f}" for result in results)
    return peer, (sqnr(expected, ours) - peer, integer_gain), scores


def cell(gain):
    return "refused" if gain == REFUSED else f"{gain:+.1f}"


def print_medians(title, gains):
    print_row(title, "", *(cell(median(column)) for column in zip(*gains, strict=True)), "")


def main():
    corpus, rows = command_line(__doc__, SMALL | LARGE)
    print_header("Model", "Peer", "Gain", "Gain with `integer_io`", "Top-1: float, peer, ours")
    gains = {}
    for name, file in rows.items():
        peer, gains[name], scores = measure(sources(corpus)[file], 3000 if name in SMALL else 48)
        print_row(name, f"{peer:.1f}", *map(cell, gains[name]), scores)
    if small := [gains[name] for name in gains if name in SMALL]:
        print_medians(f"Median of the first {len(small)}", small)
    if len(gains) > len(small):
        print_medians(f"Median of all {len(gains)}", gains.values())


if __name__ == "__main__":
    main()
