"""Weigh the evidence, and put the root cause first."""

import copy
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from nnlab.diagnosis import faults, suspects
from nnlab.diagnosis.report import Finding, Report
from nnlab.diagnosis.signals import signals
from nnlab.diagnosis.trials import Setup, Trial, steps_within_budget
from nnlab.fitting.network import in_order
from nnlab.fitting.preparation import Job
from nnlab.inputs.arrays import as_finite, rows_at_once
from nnlab.inputs.settings import an_instance
from nnlab.layers import Layer, Sequential
from nnlab.losses import Loss
from nnlab.optimizers import Optimizer

Trials = dict[str, Trial]
AS_IT_IS = "as it is"


def diagnose(
    model: Layer, X: ArrayLike, y: ArrayLike, *, loss: Loss, optimizer: Optimizer, batch_size: int = 32
) -> Report:
    """Say why `model` does not learn, before training or after. Neither it nor the optimizer changes.

    `report.causes` has the root cause first, and is empty for a healthy model. The evidence comes from up to
    512 rows: one pass, measured layer by layer, and a few short training runs on copies. It says nothing
    about overfitting, or about whether X holds what is needed to predict y.
    """
    model, loss = copy.deepcopy(an_instance(model, Layer, "model")), copy.copy(loss)
    an_instance(optimizer, Optimizer, "optimizer")
    # First, because `fit` refuses some of these outright.
    if found := list(faults.activation_on_logits(in_order(model), loss, as_finite(y, "y"))):
        return Report(found)
    with np.errstate(all="ignore"):
        overflowed = not all(np.isfinite(array).all() for array in model.get_weights().values())
        setup = _setup(Job(model, X, y, loss, batch_size), optimizer)
        probed, first_loss = setup.probe()
        measured, trials = signals(probed), Trials()
        data = list(suspects.unscaled_data(setup))
        doubts = data + ([] if overflowed else list(suspects.bad_signals(setup, measured)))
        if math.isfinite(first_loss):
            found = [*faults.wrong_gradient(setup)] or [*faults.identical_neurons(setup)]
            found = found or [*faults.no_bend(setup)]
        else:
            found = list(faults.wrong_gradient(setup.mended(inputs=True, targets=False)))
        return Report(found or _confirmed(setup, doubts, overflowed, trials), measured, trials)


def _setup(job: Job, optimizer: Optimizer) -> Setup:
    model = Sequential(job.network.layers)
    model.forward(job.X[:2].astype(np.float64))
    steps = steps_within_budget(model, min(job.batch_size, len(job.X)))
    count = max(rows_at_once(job.X, min(512, 8 * steps)), job.batch_size)
    rows = np.random.default_rng(0).permutation(len(job.X))[:count]
    y = np.asarray(job.y[rows], np.float64 if job.y.dtype.kind == "f" else None)
    return Setup(model, job.X[rows].astype(np.float64), y, job.loss, optimizer, job.batch_size, steps)


def _confirmed(setup: Setup, doubts: list[Finding], overflowed: bool, trials: Trials) -> list[Finding]:
    """An odd number is a cause only if the model learns worse than a copy in which it is mended."""
    trials[AS_IT_IS] = as_it_is = Trial(math.inf, [], math.inf) if overflowed else setup.run()
    if doubts or overflowed:
        names = {doubt.cause for doubt in doubts}
        mended = setup.mended(inputs="unscaled_inputs" in names, targets="unscaled_targets" in names)
        trials["mended"] = better = mended.run()
        if not (as_it_is.start < 10 and as_it_is.late < min(0.9, better.late + 0.1)):
            # A rate that is too high for the mended copy as well may be what did the damage in training.
            rate = list(_rate_too_high(mended, better, trials, "mended, "))
            found = rate + doubts if _was_trained(setup.model) else doubts + rate
            return found or [Finding("rate_too_high", "The weights have overflowed to NaN or infinity.")]
    return list(_rate_too_high(setup, as_it_is, trials)) or list(_rate_too_low(setup, as_it_is, trials))


def _was_trained(model: Layer) -> bool:
    """Biases start all alike."""
    return any(np.ptp(layer.b) != 0 for layer in model.leaves() if "b" in layer.params)


def _peak_rate(optimizer: Optimizer) -> float:
    return max(optimizer.rate_at(step) for step in [0, *(2**power for power in range(13))])


def _rate_too_high(setup: Setup, own: Trial, trials: Trials, label: str = "") -> Iterator[Finding]:
    rate = _peak_rate(setup.optimizer)
    if own.late < 0.25 or (rate < 1e-3 and math.isfinite(own.late)):
        return
    lower = [rate / 5, rate / 30, *[usual for usual in (1e-2, 1e-3) if usual < rate / 100]]
    runs = {each: setup.run(each) for each in lower}
    trials.update({f"{label}rate {each:.1g}": run for each, run in runs.items()})
    best = min(runs, key=lambda each: runs[each].late)
    gap = own.late - runs[best].late
    if runs[best].late < 1.1 and (gap > 0.3 or (gap > 0.12 and 1 - own.late < gap)):
        outcome = "ends much higher than at a lower rate" if math.isfinite(own.late) else "runs away"
        yield Finding("rate_too_high", f"In a short run at rate {rate:g}, the loss {outcome}.", best)


def _rate_too_low(setup: Setup, own: Trial, trials: Trials) -> Iterator[Finding]:
    rate = _peak_rate(setup.optimizer)
    own = own if setup.optimizer.rate_at(0) == rate else setup.run(rate)  # a warm-up is no fault
    higher = [usual for usual in (1e-3, 1e-2, 1e-1, 1) if usual > 30 * rate]
    if own.end < 0.5 or not higher:
        return
    runs = {each: setup.run(each) for each in [10 * rate, *higher[-4:]]}
    trials.update({f"rate {each:.1g}": run for each, run in runs.items()})
    gains = {each: own.start - run.end for each, run in runs.items()}
    best, gain = max(gains, key=lambda each: gains[each]), own.start - own.end
    if gains[best] > 0.02 and gain < 0.15 * gains[best] and gains[10 * rate] < 0.7 * gains[best]:
        evidence = f"In a short run at rate {rate:g} the loss hardly moves. At a far higher rate it falls."
        yield Finding("rate_too_low", evidence, best)
