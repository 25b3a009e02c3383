import pytest


@pytest.fixture
def displayed(monkeypatch):
    """What would have gone to the notebook: each picture, followed by its description."""
    outputs = []
    monkeypatch.setattr("IPython.display.display", lambda output, **_: outputs.append(output))
    return outputs
