"""The bookkeeping around training, kept apart so that `fit` and the optimizers read like the lessons."""
