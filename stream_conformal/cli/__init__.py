"""The ``stream-conformal`` command. Each command imports what is slow only once it is called."""

import click

from .compare import compare
from .config import make_configurable
from .console import Commands
from .lifecycle import compile_command, state_commands
from .run import demo, run
from .serve import serve
from .stream import stream


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="stream-conformal")
def main() -> None:
    """Say how far to trust each prediction of a model, and raise an alert when that changes.

    From the model's past errors, it gives each prediction an interval that should hold the true
    value 90% of the time, or as often as you choose. For a classifier it gives a set of classes.

    Start with `stream-conformal demo`, then `stream-conformal run` on a log of your own.
    """


main.add_command(demo)
main.add_command(run)
main.add_command(compare)
main.add_command(stream)
main.add_command(serve)
main.add_command(state_commands)
main.add_command(compile_command)
make_configurable(main, timed=[stream, serve])
