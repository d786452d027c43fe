"""What each step of the quantizer adds, on real models.

A cell is the SQNR of the outputs against the fp32 model in dB, then the change in top-1.
"""

from corpus_samples import sources
from quantizers import SMALL
from scores import outputs_of, sqnr, top1
from tables import command_line, print_header, print_row

RECIPES = {
    "quick": {"effort": "quick"},
    "+ bias": {"effort": "quick", "weight_rounding": "bias"},
    "+ compensate": {"effort": "quick", "weight_rounding": "compensate"},
    "+ mse": {"equalize": False},
    "+ equalize (default)": {},
}
SAMPLES = 500


def cells(source, recipes):
    calibration, (samples, labels) = source.calibration(), source.evaluation(SAMPLES)
    expected = outputs_of(source.compile(precision="fp32"), samples)
    for options in recipes.values():
        actual = outputs_of(source.compile(calibration=calibration, **options), samples)
        change = (
            "" if labels is None else f" ({top1(actual, labels) - top1(expected, labels):+.1f})"
        )
        yield f"{sqnr(expected, actual):.1f}{change}"


def main(description, models, recipes):
    corpus, rows = command_line(description, models)
    print_header("Model", *recipes)
    for name, file in rows.items():
        print_row(name, *cells(sources(corpus)[file], recipes))


if __name__ == "__main__":
    main(__doc__, SMALL, RECIPES)
