"""`semmem run`: run a command, store what it prints, and show the digest."""

import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from semmem import checks, limits
from semmem.cli import options
from semmem.cli.child import Child, handling_signals
from semmem.cli.options import Target, store_options
from semmem.cli.output import complain, say, say_json
from semmem.context.calls import Call
from semmem.context.shell import placed, quoted
from semmem.errors import SemmemError
from semmem.models import tokens
from semmem.runtime.projects import working_folder
from semmem.text.printing import shorten

# As in a shell.
_CANNOT_RUN, _NOT_FOUND, _KILLED = 126, 127, 128
_LONGEST_NAME = 200


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@click.option("--source", help="The name to cite. Default: the command.")
@click.option("--query", help="What to look for in its output.")
@options.BUDGET
@store_options(creates=True)
def run(
    target: Target, command: Sequence[str], source: str | None, query: str | None, budget: int
) -> int:
    """Run a command, print the digest of its output, and exit with its status.

    As in: semmem run -- pytest -x
    """
    child = Child()
    with handling_signals(child.pass_on), child:
        try:
            child.start(command, click.get_current_context().obj)
        except OSError as error:
            hint = " No shell is started; for one, use sh -c '…'." if " " in command[0] else ""
            complain(f"{command[0]} cannot be run: {error.strerror}.{hint}")
            return _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN
        output = _collected(child, target)
        status = child.wait()
        exit_status = _KILLED - status if status < 0 else status
        if output is None:
            complain(f"The output was not stored: it is over {limits.SOURCE_BYTES:,} bytes.")
            return exit_status
        try:
            with handling_signals(signal.default_int_handler):
                digest = _digest(target, output, status, command, source or None, query, budget)
        except (Exception, KeyboardInterrupt) as error:  # noqa: BLE001 - reported, and nothing lost
            if target.as_json:
                say_json({"digest": output.decode(errors="replace"), "status": exit_status})
            else:
                click.echo(output, nl=False)
            cause = error if isinstance(error, SemmemError) else repr(error)
            complain(f"The output was not stored: {cause}")
            return exit_status
    if target.as_json:
        say_json({"digest": digest, "status": exit_status})
    elif digest:
        say(digest.removesuffix("\n"))
    return exit_status


def _collected(child: Child, target: Target) -> bytes | None:
    """All of the output, or `None` if it was too much to store and was printed as it came."""
    kept, chunks = bytearray(), child.output()
    for chunk in chunks:
        kept += chunk
        if len(kept) > limits.SOURCE_BYTES and not target.as_json:
            sys.stdout.buffer.write(kept)
            sys.stdout.buffer.writelines(chunks)
            sys.stdout.buffer.flush()
            return None
    return bytes(kept)


def _digest(
    target: Target,
    output: bytes,
    status: int,
    command: Sequence[str],
    source: str | None,
    query: str | None,
    budget: int,
) -> str:
    tokens.start_loading()
    from semmem.context.offload import offload
    from semmem.memory import scope_of

    with target.open(background=False) as memory:
        scope = scope_of(memory)
        # The hook knows a command as a line of the shell, and the same line is the same call.
        typed = {"command": " ".join(map(quoted, command)), "source": source}
        project, given = placed(typed, Path(working_folder()))
        call = Call.of(scope.policy, "run", given, project, is_shell=True)
        if source is None:
            # Redacted before it is cut, since half a secret would not be recognised.
            line = scope.policy.redact(checks.storable(str(given["command"])))
            source = shorten(line, _LONGEST_NAME)
        return offload(
            scope,
            output,
            source=source,
            query=query,
            budget=budget,
            giver="command",
            status=status,
            call=call,
        )


COMMANDS = [run]
