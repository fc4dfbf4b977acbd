"""Imports PyTorch, and then answers questions about the problem or the specs that the command line names."""

import sys
import warnings

from warpcheck._common import dependencies, lazy_torch

from .channel import Channel


def main() -> None:
    channel = Channel()
    warnings.simplefilter("ignore")
    try:
        lazy_torch.import_pytorch()
    except (ImportError, OSError) as error:
        channel.send(
            {"failure": lazy_torch.explain_absence("a problem", error), "line": 0, "our_limit": False}
        )
        return
    from . import server

    dependencies.watch()
    server.serve(sys.argv[2], channel, specs="--specs" in sys.argv[3:])
