"""`fsmr patch`."""

from argparse import Namespace

from fsmr.exports.jsonform import allow_deep_values
from fsmr.pack.patch import write_patch
from fsmr.wording import byte_size, counted


def patch(args: Namespace) -> int:
    allow_deep_values()
    rows, removed, size = write_patch(args.old, args.new, args.output)
    changes = f"{counted(rows, 'row')} added or changed, {removed:,} removed"
    print(f"wrote {args.output}: {changes}, {byte_size(size)}")
    return 0
