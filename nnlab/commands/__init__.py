"""The work behind each `nnlab` command, one module a command."""


class CommandError(Exception):
    """Something the user can put right. The command line prints it without a traceback."""
