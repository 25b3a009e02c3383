"""The layers. Each has its forward pass above its backward pass; `base` holds what they share."""
