import pytest

from nnlab.commands.cli import main


@pytest.fixture
def nnlab(capsys):
    """Run the command, and return its exit status and all that it printed."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, "".join(capsys.readouterr())

    return run
