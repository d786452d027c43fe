"""Recurrent models in int16 and int8, against the source framework in floats."""

from accuracy_peers import float_outputs
from corpus_samples import sources
from scores import outputs_of, sqnr, top1
from tables import command_line, print_header, print_row

MODELS = {
    "Arm GRU-S": "arm_kws_gru_s/GRU_S.pb",
    "Arm Basic LSTM-S": "arm_kws_basic_lstm_s/Basic_LSTM_S.pb",
    "Arm LSTM-S": "arm_kws_lstm_s/LSTM_S.pb",
    "Arm CRNN-S": "arm_kws_crnn_s/CRNN_S.pb",
    "DTLN, stage 1": "dtln_stage1/model_1.onnx",
    "DTLN, stage 2": "dtln_stage2/model_2.onnx",
    "Silero VAD": "silero_vad/silero_vad_openvino_16k.onnx",
}


def int16_sqnr(source):
    samples, _ = source.evaluation(600)
    model = source.compile(precision="int16", calibration=source.calibration(512))
    return f"{sqnr(float_outputs(source, samples), outputs_of(model, samples)):.1f}"


def int8_top1(source):
    samples, labels = source.evaluation(3000)
    if labels is None:
        return ""
    model = source.compile(calibration=source.calibration())
    results = float_outputs(source, samples), outputs_of(model, samples)
    return ", ".join(f"{top1(result, labels):.1f}" for result in results)


def main():
    corpus, rows = command_line(__doc__, MODELS)
    print_header("Model", "int16, dB", "Top-1: float, int8")
    for name, file in rows.items():
        source = sources(corpus)[file]
        print_row(name, int16_sqnr(source), int8_top1(source))


if __name__ == "__main__":
    main()
