"""`fsmr lsp`: the language server, on stdin and stdout."""

import os
import sys
from argparse import Namespace
from importlib.util import find_spec

from fsmr import __version__


def lsp(args: Namespace) -> int:
    if not find_spec("pygls"):
        print('fsmr: error: the language server is an extra. Run `pip install "fsmr[lsp]"`', file=sys.stderr)
        return 2
    from fsmr.lsp.server import Server

    # The protocol gets streams of its own, so that nothing else in this process or below it can touch them.
    with (
        open(os.dup(0), "rb") as reading,
        open(os.dup(1), "wb") as writing,
        open(os.devnull, "rb") as nothing,
    ):
        os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        Server(args.config, __version__).serve(reading, writing)
    return 0
