"""Lesson 11: update rules, run over a given list of gradients."""

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import Layer
from nnlab.optimizers import SGD, AdamW, Optimizer, RMSprop


def _follow(optimizer: Optimizer, w: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    holder = Layer()
    holder.params["w"] = w.copy()
    for dw in gradients:
        holder.grads["w"] = dw
        optimizer.step(holder)
    return holder.params["w"]


def _attempt_momentum(
    slip: Slips, w: np.ndarray, gradients: np.ndarray, learning_rate: float, momentum: float
) -> np.ndarray:
    momentum = slip.pick(momentum, no_memory=0, never_fades=1)
    rate = slip.pick(learning_rate, averaged=learning_rate * (1 - momentum))
    start, velocity = w, np.zeros_like(w)
    for dw in slip.pick(gradients, one_step=gradients[:1], gradients_merged=[gradients.mean(0)]):
        old = velocity
        velocity = slip.pick(momentum * old - rate * dw, fades_new_gradient=momentum * (old - rate * dw))
        change = slip.pick(velocity, stale_velocity=old, nesterov=momentum * velocity - rate * dw)
        if slip("last_gradient_remembered"):
            velocity = -rate * dw
        w = slip.pick(w, from_the_start=start) + change
    return w


sgd_momentum = Exercise(
    name="sgd_momentum",
    lesson="11_optimizers",
    parameters=("w", "gradients", "learning_rate", "momentum"),
    returns=("w",),
    forbidden=("nnlab.optimizers",),
    reference=lambda w, gradients, rate, momentum: _follow(SGD(rate, momentum), w, gradients),
    cases=lambda rng: [
        (np.array([3.0]), np.array([[2.0]]), 0.5, 0.75),
        (np.array([3.0]), np.array([[2.0], [4.0]]), 0.5, 0.75),
        (numbers(rng, 2), numbers(rng, 3, 2), 0.2, 0.6),
        (numbers(rng, 2, 3), numbers(rng, 5, 2, 3), 0.3, 0.9),
    ],
    attempt=_attempt_momentum,
    mistakes={
        "Gradient descent": {
            "one_step": "You stop after the first gradient. Is the return inside the loop?",
            "from_the_start": "Each of your steps sets out from the first w, not from where the last ended.",
            "gradients_merged": "You average the gradients into one step. Take one step for each.",
        },
        "Momentum": {
            "no_memory": "This is plain gradient descent. The velocity must live on from step to step, so "
            "set it to zero once, before the loop.",
            "never_fades": "Your velocity never fades. Multiply the old one by momentum.",
            "averaged": "You scale the gradient by 1 − momentum, as Adam's mean does. A velocity takes in "
            "the whole step.",
            "fades_new_gradient": "Your momentum shrinks the new gradient too. Only the old velocity fades.",
            "stale_velocity": "The last gradient never reaches w. Update the velocity before you move, "
            "and take a step for every gradient.",
            "nesterov": "You apply the gradient a second time, as Nesterov does. Move by the velocity alone.",
            "last_gradient_remembered": "You remember only the last gradient's step. Keep the whole "
            "velocity.",
        },
    },
    hints=(
        "Besides w you need one more array of the same shape, which outlives each turn of the loop.",
        "With momentum 0 you must get gradient descent. What is the velocity then?",
        "Each turn has two lines: fade the velocity and add this gradient's step to it, then move w by it.",
    ),
)


def _attempt_rmsprop(
    slip: Slips, w: np.ndarray, gradients: np.ndarray, learning_rate: float, rho: float, epsilon: float
) -> np.ndarray:
    old, new = slip.pick((rho, 1 - rho), adagrad=(1, 1), no_share=(rho, 1), never_fades=(1, 1 - rho))
    mean_square = np.zeros_like(w)
    for dw in gradients:
        square = slip.pick(
            dw**2,
            shared_scale=np.mean(dw**2),
            shared_scale__sum=np.sum(dw**2),
            shared_scale__rows=np.mean(dw**2, 0),
            shared_scale__columns=np.mean(dw**2, -1, keepdims=True),
            shared_scale__squared_last=np.mean(dw) ** 2,
            shared_scale__max=np.max(dw**2),
            all_steps_at_once=np.mean(gradients**2, 0),
        )
        before = slip.pick(mean_square, no_memory=0)
        mean_square = old * before + new * square
        divisor = slip.pick(
            np.sqrt(mean_square + epsilon),
            epsilon_outside=np.sqrt(mean_square) + epsilon,
            no_epsilon=np.sqrt(mean_square),
            no_root=mean_square + epsilon,
            stale_average=np.sqrt(before + epsilon),
        )
        w = w - learning_rate * dw / divisor
    return w


rmsprop_bug = Exercise(
    name="rmsprop_bug",
    lesson="11_optimizers",
    parameters=("w", "gradients", "learning_rate", "rho", "epsilon"),
    returns=("w",),
    forbidden=("nnlab.optimizers",),
    reference=lambda w, gradients, rate, rho, epsilon: _follow(
        RMSprop(rate, rho, epsilon=epsilon), w, gradients
    ),
    cases=lambda rng: [
        (np.array([3.0]), np.array([[2.0], [4.0]]), 0.5, 0.75, 0.5),
        (np.array([3.0, 1.0]), np.array([[2.0, 20.0]]), 0.5, 0.75, 0.5),
        (numbers(rng, 2, 3), numbers(rng, 4, 2, 3), 0.3, 0.9, 0.1),
    ],
    attempt=_attempt_rmsprop,
    planted="shared_scale",
    mistakes={
        "RMSprop": {
            "shared_scale": "Several weights share one mean square. Each needs its own.",
            "adagrad": "You add up all the squares, as Adagrad does. RMSprop lets the old ones fade.",
            "no_share": "You add the whole new square. In a moving average it gets the share 1 − rho.",
            "no_memory": "Your mean square forgets the earlier steps altogether.",
            "no_root": "You divide by the mean square. Divide by its root, which has the gradient's units.",
            "stale_average": "You divide by the mean square from before this gradient. Update it first.",
            "never_fades": "Your old mean square never fades. Multiply it by rho.",
            "all_steps_at_once": "You average the squares of all the gradients at once. Each step sees only "
            "its own.",
        },
        "Where epsilon goes": {
            "epsilon_outside": "You add epsilon after the root. Keras's RMSprop has it under the root.",
            "no_epsilon": "You leave out epsilon, so a gradient of zero would give 0 / 0.",
        },
    },
    hints=(
        "It is right for a single weight. What can go wrong only when there are two?",
        "Gradients of 2 and 20 should give first steps of nearly equal length. Do they?",
        "Print the shape of what is added to mean_square. RMSprop's mean runs over steps, nothing else.",
    ),
)


def _attempt_adamw(
    slip: Slips,
    w: np.ndarray,
    gradients: np.ndarray,
    learning_rate: float,
    beta_1: float,
    beta_2: float,
    epsilon: float,
    weight_decay: float,
) -> np.ndarray:
    shrink = slip.pick(
        learning_rate * weight_decay,
        no_decay=0,
        decay_once=0,
        decay_without_rate=weight_decay,
        penalty=0,
        decay_last=0,
    )
    mean = mean_square = np.zeros_like(w)
    if slip("decay_once"):
        w = w * (1 - learning_rate * weight_decay)
    for count, dw in enumerate(slip.pick(gradients, one_step=gradients[:1]), 1):
        step = slip.pick(count, step_from_zero=count - 1, step_stuck=1, step_stuck__last=len(gradients))
        dw = slip.pick(dw, penalty=dw + weight_decay * w)
        if slip("no_memory"):
            mean = mean_square = np.zeros_like(w)
        mean = beta_1 * mean + slip.pick(1 - beta_1, no_share=1, no_share__mean=1) * dw
        square = slip.pick(dw**2, squares_the_mean=mean**2)
        mean_square = beta_2 * mean_square + slip.pick(1 - beta_2, no_share=1, no_share__square=1) * square

        first, second = 1 - beta_1 ** np.float64(step), 1 - beta_2 ** np.float64(step)
        rate = learning_rate * slip.pick(
            np.sqrt(second) / first,
            no_correction=1,
            half_corrected=1 / first,
            half_corrected__second=np.sqrt(second),
            correction_without_root=second / first,
        )
        if slip("rate_compounds"):
            learning_rate = rate
            shrink = shrink and learning_rate * weight_decay
        if slip("rate_compounds__decay_apart"):
            learning_rate = rate
        if slip("decay_with_corrected_rate"):
            shrink = shrink and rate * weight_decay
        divisor = slip.pick(
            np.sqrt(mean_square) + epsilon,
            paper_epsilon=np.sqrt(mean_square) + epsilon * np.sqrt(second),
            epsilon_inside=np.sqrt(mean_square + epsilon),
            no_epsilon=np.sqrt(mean_square),
            no_root=mean_square + epsilon,
        )
        change = rate * slip.pick(mean, raw_gradient=dw) / divisor
        w = w * (1 - shrink) - change
        if slip("decay_last"):
            w = w * (1 - learning_rate * weight_decay)
    return w


adamw = Exercise(
    name="adamw",
    lesson="11_optimizers",
    parameters=("w", "gradients", "learning_rate", "beta_1", "beta_2", "epsilon", "weight_decay"),
    returns=("w",),
    forbidden=("nnlab.optimizers",),
    reference=lambda w, gradients, rate, beta_1, beta_2, epsilon, weight_decay: _follow(
        AdamW(rate, weight_decay, beta_1, beta_2, epsilon), w, gradients
    ),
    cases=lambda rng: [
        (np.array([3.0]), np.array([[2.0]]), 0.5, 0.6, 0.75, 0.5, 0.0),
        (np.array([3.0]), np.array([[2.0], [4.0]]), 0.5, 0.6, 0.75, 0.5, 0.2),
        (numbers(rng, 2), numbers(rng, 3, 2), 0.4, 0.7, 0.95, 0.2, 0.5),
        (numbers(rng, 2, 3), numbers(rng, 5, 2, 3), 0.3, 0.9, 0.999, 0.01, 0.1),
    ],
    attempt=_attempt_adamw,
    mistakes={
        "Gradient descent": {"one_step": "You stop after the first gradient. Is the return inside the loop?"},
        "Adam": {
            "no_memory": "Your two averages start again at every step. Set them to zero before the loop.",
            "no_share": "You add the whole gradient to the averages. It gets the share 1 − beta.",
            "squares_the_mean": "You average the square of the mean. Square the gradient itself.",
            "raw_gradient": "You step along the latest gradient, as RMSprop does. Adam uses its moving mean.",
            "no_root": "You divide by the mean square, not by its root.",
        },
        "Starting from zero": {
            "no_correction": "You do not correct the averages for having started at zero.",
            "half_corrected": "You correct only one of the two averages for its start at zero.",
            "step_from_zero": "You count steps from 0, so the first correction is 0 / 0. Count from 1.",
            "step_stuck": "Your correction never changes. The exponent of the betas is the step number.",
            "correction_without_root": "The mean square is under a root, so its correction needs one too.",
            "rate_compounds": "You overwrite learning_rate with the corrected rate, so corrections pile up.",
        },
        "Where epsilon goes": {
            "paper_epsilon": "This is the paper's Adam, which adds epsilon after correcting the mean square. "
            "Keras adds it to the uncorrected root, and corrects the rate.",
            "epsilon_inside": "You put epsilon under the root, as RMSprop does. Adam adds it to the root.",
            "no_epsilon": "You leave out epsilon, so a gradient of zero would give 0 / 0.",
        },
        "AdamW": {
            "no_decay": "This is Adam: you never shrink the weights by weight_decay.",
            "penalty": "You add the decay to the gradient, where Adam rescales it. Shrink w directly.",
            "decay_without_rate": "You shrink by weight_decay. The share is learning_rate × weight_decay.",
            "decay_with_corrected_rate": "Your decay uses the corrected rate. It takes the plain "
            "learning_rate, the same at every step.",
            "decay_last": "You shrink the weights after the step. Keras shrinks them before it.",
            "decay_once": "You shrink the weights once, before the loop. They shrink at every step.",
        },
    },
    hints=(
        "Get Adam right first: the smallest case has one gradient and no decay.",
        "Keep two moving averages and a step number that counts from 1.",
        "Each turn: shrink w, update both averages, correct the rate for this step, then move.",
    ),
)
