"""What the effort high adds, in the cells of accuracy.py. It needs PyTorch."""

from accuracy import main
from quantizers import SMALL

MODELS = {name: SMALL[name] for name in ("ResNet-8", "MLPerf autoencoder", "Arm DS-CNN-S")}
RECIPES = {
    "int8": {},
    "int8, `high`": {"effort": "high"},
    "4 bits": {"weight_bits": 4},
    "4 bits, `high`": {"weight_bits": 4, "effort": "high"},
}

if __name__ == "__main__":
    main(__doc__, MODELS, RECIPES)
