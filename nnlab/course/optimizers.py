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
    if slip("rates_swapped"):
        learning_rate, momentum = momentum, learning_rate
    momentum = slip.pick(
        momentum,
        no_memory=0,
        fixed_momentum=0.9,
        friction=1 - momentum,
        never_fades=1,
        velocity_subtracted=-momentum,
    )
    rate = slip.pick(
        learning_rate,
        uphill=-learning_rate,
        no_learning_rate=1,
        learning_rate_twice=learning_rate**2,
        averaged=learning_rate * (1 - momentum),
    )
    start, velocity = w, slip.pick(np.zeros_like(w), velocity_start=w, velocity_start__ones=np.ones_like(w))
    if slip("velocity_start__gradient"):
        velocity = -rate * gradients[0]
    for dw in slip.pick(
        gradients,
        one_step=gradients[:1],
        gradient_skipped=gradients[1:],
        same_gradient=gradients[[0] * len(gradients)],
        gradients_merged=[gradients.mean(0)],
    ):
        old = velocity
        velocity = slip.pick(momentum * old - rate * dw, fades_new_gradient=momentum * (old - rate * dw))
        change = slip.pick(velocity, stale_velocity=old, nesterov=momentum * velocity - rate * dw)
        if slip("last_gradient_remembered"):
            velocity = -rate * dw
        change = slip.pick(change, gradient_twice=velocity - rate * dw)
        w = slip.pick(w, from_the_start=start) + change
    return slip.pick(w, returns_velocity=velocity)


sgd_momentum = Exercise(
    name="sgd_momentum",
    lesson="11_optimizers",
    parameters=("w", "gradients", "learning_rate", "momentum"),
    returns=("w",),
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
            "uphill": "You step along the gradient, which is uphill. Check the signs: one minus, not two.",
            "no_learning_rate": "Your steps ignore the learning rate.",
            "learning_rate_twice": "You multiply by the learning rate twice. The velocity already holds it.",
            "one_step": "You stop after the first gradient. Is the return inside the loop?",
            "from_the_start": "Each of your steps sets out from the first w, not from where the last ended.",
            "gradient_skipped": "You skip the first gradient. Take one step for each.",
            "same_gradient": "You use the first gradient at every step. Each step has its own.",
            "gradients_merged": "You average the gradients into one step. Take one step for each.",
        },
        "Momentum": {
            "no_memory": "This is plain gradient descent. The velocity must live on from step to step, so "
            "set it to zero once, before the loop.",
            "fixed_momentum": "You use 0.9 in place of the momentum argument.",
            "friction": "You keep 1 − momentum of the velocity. momentum is the share that is kept.",
            "never_fades": "Your velocity never fades. Multiply the old one by momentum.",
            "averaged": "You scale the gradient by 1 − momentum, as Adam's mean does. A velocity takes in "
            "the whole step.",
            "velocity_start": "Your velocity does not start at zero.",
            "fades_new_gradient": "Your momentum shrinks the new gradient too. Only the old velocity fades.",
            "stale_velocity": "The last gradient never reaches w. Update the velocity before you move, "
            "and take a step for every gradient.",
            "nesterov": "You apply the gradient a second time, as Nesterov does. Move by the velocity alone.",
            "returns_velocity": "You return the velocity. Return the weights.",
            "rates_swapped": "You have swapped the learning rate and the momentum.",
            "velocity_subtracted": "Your old velocity changes sign at every step. It should keep its "
            "direction.",
            "last_gradient_remembered": "You remember only the last gradient's step. Keep the whole "
            "velocity.",
            "gradient_twice": "You move by the velocity and by the gradient's step. The velocity holds that "
            "step already.",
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
    old, new = slip.pick(
        (rho, 1 - rho),
        shares_swapped=(1 - rho, rho),
        adagrad=(1, 1),
        no_share=(rho, 1),
        never_fades=(1, 1 - rho),
        both_by_rho=(rho, rho),
    )
    mean_square = np.full_like(w, slip.pick(0, starts_at_one=1))
    for dw in gradients:
        square = slip.pick(
            dw**2,
            shared_scale=np.mean(dw**2),
            shared_scale__sum=np.sum(dw**2),
            shared_scale__rows=np.mean(dw**2, 0),
            shared_scale__columns=np.mean(dw**2, -1, keepdims=True),
            shared_scale__squared_last=np.mean(dw) ** 2,
            shared_scale__max=np.max(dw**2),
            no_square=dw,
            no_square__absolute=abs(dw),
            no_square__doubled=2 * dw,
            all_steps_at_once=np.mean(gradients**2, 0),
        )
        before = slip.pick(mean_square, no_memory=0)
        mean_square = old * before + new * square
        divisor = slip.pick(
            np.sqrt(mean_square + epsilon),
            epsilon_outside=np.sqrt(mean_square) + epsilon,
            no_epsilon=np.sqrt(mean_square),
            epsilon_subtracted=np.sqrt(mean_square - epsilon),
            no_root=mean_square + epsilon,
            stale_average=np.sqrt(before + epsilon),
        )
        w = w - learning_rate * slip.pick(dw, uphill=-dw) / slip.pick(divisor, times_root=1 / divisor)
    return w


rmsprop_bug = Exercise(
    name="rmsprop_bug",
    lesson="11_optimizers",
    parameters=("w", "gradients", "learning_rate", "rho", "epsilon"),
    returns=("w",),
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
            "shares_swapped": "rho is the share of the old mean square, and 1 − rho that of the new square.",
            "adagrad": "You add up all the squares, as Adagrad does. RMSprop lets the old ones fade.",
            "no_share": "You add the whole new square. In a moving average it gets the share 1 − rho.",
            "no_memory": "Your mean square forgets the earlier steps altogether.",
            "no_root": "You divide by the mean square. Divide by its root, which has the gradient's units.",
            "stale_average": "You divide by the mean square from before this gradient. Update it first.",
            "never_fades": "Your old mean square never fades. Multiply it by rho.",
            "no_square": "You no longer square the gradient. The average is of dw**2.",
            "all_steps_at_once": "You average the squares of all the gradients at once. Each step sees only "
            "its own.",
            "starts_at_one": "Your mean square starts at 1. It starts at 0.",
            "uphill": "You add the step, which goes uphill. Subtract it.",
            "times_root": "You multiply by the root. Divide by it.",
            "both_by_rho": "You multiply the new square by rho too. Its share is 1 − rho.",
        },
        "Where epsilon goes": {
            "epsilon_outside": "You add epsilon after the root. Keras's RMSprop has it under the root.",
            "no_epsilon": "You leave out epsilon, so a gradient of zero would give 0 / 0.",
            "epsilon_subtracted": "You subtract epsilon. Add it.",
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
    beta_1, beta_2 = slip.pick((beta_1, beta_2), betas_swapped=(beta_2, beta_1), fixed_betas=(0.9, 0.999))
    shrink = slip.pick(
        learning_rate * weight_decay,
        no_decay=0,
        decay_grows=-learning_rate * weight_decay,
        decay_once=0,
        decay_constant=0,
        decay_without_rate=weight_decay,
        penalty=0,
        decay_last=0,
    )
    mean = mean_square = np.zeros_like(w)
    if slip("decay_once"):
        w = w * (1 - learning_rate * weight_decay)
    for count, dw in enumerate(slip.pick(gradients, one_step=gradients[:1]), 1):
        step = slip.pick(
            count,
            step_from_zero=count - 1,
            step_stuck=1,
            step_from_two=count + 1,
            step_stuck__last=len(gradients),
        )
        dw = slip.pick(dw, penalty=dw + weight_decay * w)
        if slip("no_memory"):
            mean = mean_square = np.zeros_like(w)
        kept_1, kept_2 = slip.pick(
            (beta_1, beta_2), shares_swapped=(1 - beta_1, 1 - beta_2), one_beta=(beta_1, beta_1)
        )
        mean = kept_1 * mean + slip.pick(1 - kept_1, no_share=1, no_share__mean=1) * dw
        square = slip.pick(dw**2, squares_the_mean=mean**2, no_square=dw, no_square__doubled=2 * dw)
        mean_square = (
            kept_2 * mean_square
            + slip.pick(1 - kept_2, no_share=1, no_share__square=1, one_beta__share=1 - beta_1) * square
        )

        first, second = 1 - beta_1 ** np.float64(step), 1 - beta_2 ** np.float64(step)
        if slip("correction_is_power"):
            first, second = beta_1**step, beta_2**step
        if slip("times_step"):
            first, second = 1 - beta_1 * step, 1 - beta_2 * step
        if slip("correction_betas_swapped"):
            first, second = second, first
        if slip("correction_betas_swapped__one"):
            second = first
        if slip("power_outside_bracket"):
            first, second = (1 - beta_1) ** step, (1 - beta_2) ** step
        rate = learning_rate * slip.pick(
            np.sqrt(second) / first,
            no_correction=1,
            half_corrected=1 / first,
            half_corrected__second=np.sqrt(second),
            correction_without_root=second / first,
            root_over_both=np.sqrt(second / first),
            correction_inverted__mean=np.sqrt(second) * first,
            correction_inverted__square=1 / np.sqrt(second) / first,
            correction_inverted=first / np.sqrt(second),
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
            times_root=1 / (np.sqrt(mean_square) + epsilon),
            no_epsilon=np.sqrt(mean_square),
            no_root=mean_square + epsilon,
        )
        if slip("corrected_twice"):
            rate = rate * np.sqrt(second) / first
        change = (
            rate
            * slip.pick(mean, raw_gradient=dw, no_learning_rate=mean / learning_rate, uphill=-mean)
            / divisor
        )
        w = w * (1 - shrink) - change
        if slip("decay_constant"):
            w = w - learning_rate * weight_decay
        if slip("decay_last"):
            w = w * (1 - learning_rate * weight_decay)
    return w


adamw = Exercise(
    name="adamw",
    lesson="11_optimizers",
    parameters=("w", "gradients", "learning_rate", "beta_1", "beta_2", "epsilon", "weight_decay"),
    returns=("w",),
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
        "Gradient descent": {
            "uphill": "You add the step, which goes uphill. Subtract it.",
            "one_step": "You stop after the first gradient. Is the return inside the loop?",
            "no_learning_rate": "Your steps ignore the learning rate.",
        },
        "Adam": {
            "no_memory": "Your two averages start again at every step. Set them to zero before the loop.",
            "betas_swapped": "beta_1 belongs to the mean of the gradients, beta_2 to that of their squares.",
            "fixed_betas": "You use 0.9 and 0.999 in place of the arguments beta_1 and beta_2.",
            "no_share": "You add the whole gradient to the averages. It gets the share 1 − beta.",
            "no_square": "Your second average is of the gradients. It must be of their squares.",
            "squares_the_mean": "You average the square of the mean. Square the gradient itself.",
            "raw_gradient": "You step along the latest gradient, as RMSprop does. Adam uses its moving mean.",
            "no_root": "You divide by the mean square, not by its root.",
            "shares_swapped": "Each beta is the share of the old average, and 1 − beta that of the new "
            "value.",
            "one_beta": "You use beta_1 in the mean square too. That average has beta_2.",
            "times_root": "You multiply by the root. Divide by it.",
        },
        "Starting from zero": {
            "no_correction": "You do not correct the averages for having started at zero.",
            "half_corrected": "You correct only one of the two averages for its start at zero.",
            "step_from_zero": "You count steps from 0, so the first correction is 0 / 0. Count from 1.",
            "step_stuck": "Your correction never changes. The exponent of the betas is the step number.",
            "correction_without_root": "The mean square is under a root, so its correction needs one too.",
            "correction_inverted": "A correction is upside down. Each average is too small, and must be "
            "divided by its 1 − beta**step.",
            "rate_compounds": "You overwrite learning_rate with the corrected rate, so corrections pile up.",
            "step_from_two": "Your step number is one too high. The first step is 1.",
            "power_outside_bracket": "You correct by (1 − beta)**step. It should be 1 − beta**step.",
            "root_over_both": "Both your corrections are under the root. Only the mean square's belongs "
            "there.",
            "correction_is_power": "You correct by beta**step. It should be 1 − beta**step.",
            "times_step": "You multiply each beta by the step number. Raise it to that power, with **.",
            "correction_betas_swapped": "A correction has the wrong beta. The mean has beta_1, the mean "
            "square beta_2.",
            "corrected_twice": "You apply the correction twice. Once, in the rate, is enough.",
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
            "decay_grows": "Your decay makes the weights grow. Subtract it.",
            "decay_once": "You shrink the weights once, before the loop. They shrink at every step.",
            "decay_constant": "You subtract a fixed amount. The decay is a share of w.",
        },
    },
    hints=(
        "Get Adam right first: the smallest case has one gradient and no decay.",
        "Keep two moving averages and a step number that counts from 1.",
        "Each turn: shrink w, update both averages, correct the rate for this step, then move.",
    ),
)
