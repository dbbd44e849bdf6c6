"""Forelook says what the wearer of a camera will do next, and how far each frame can be trusted.

    engine = forelook.Engine("m.safetensors")
    if prediction := engine.push(t_s, frame):
        print(prediction.leading, prediction.state)

`fit` makes a model from your own frames or features, and `evaluate` scores one.
"""

from . import errors
from ._fitting import evaluate, fit
from ._native import VERSION, Action, Engine, Prediction, Wait
from .errors import Error

__version__: str = VERSION
__all__ = ["Action", "Engine", "Error", "Prediction", "Wait", "errors", "evaluate", "fit"]
