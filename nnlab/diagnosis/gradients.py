"""Backward passes of one's own, against finite differences. Those of nnlab are tested already."""

import numpy as np

import nnlab.losses as losses
from nnlab.checks import Disagreement, spot_check, verify_gradient
from nnlab.diagnosis.report import Finding
from nnlab.diagnosis.trials import Setup
from nnlab.layers import STOCK
from nnlab.layers.weights import named_layers


def wrong_gradient(setup: Setup) -> list[Finding]:
    """Each layer is checked on what it receives, inner layers first."""
    model, loss, needs_dx = setup.probe(), setup.loss, False
    for prefix, layer in named_layers(model):
        learns = layer.trainable and bool(layer.params)
        reached = (needs_dx or learns) and layer.output is not None and np.isfinite(layer.output).all()
        if reached and layer is not model and type(layer) not in STOCK.values():
            for row in spot_check(layer, layer.input[:6]).rows:
                needed = row.name.startswith("gradient") and (needs_dx or row.name != "gradient of x")
                if needed and row.status == "differ":
                    where = f"layer {prefix.rstrip('.')}, {type(layer).__name__}"
                    return [Finding("wrong_gradient", f"In {where}, the {row.name} is wrong: {row.detail}.")]
        needs_dx = needs_dx or learns
    if type(loss) in vars(losses).values() or model.output is None or not np.isfinite(model.output).all():
        return []
    y_pred, y = model.output[:3], setup.y[:3]
    loss.forward(y_pred, y)
    try:
        verify_gradient(lambda p: loss.average_loss(p, y), {"p": y_pred}, {"p": loss.backward()})
    except Disagreement:
        return [Finding("wrong_gradient", f"{type(loss).__name__} disagrees with finite differences.")]
    return []
