"""The command line of a benchmark that has several parts."""

import argparse


def run_parts(description, parts, option, default):
    """Run the parts that are named, or else all, giving each the number that `option` sets."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", default=list(by_name))
    parser.add_argument(option, type=int, default=default, dest="size")
    arguments = parser.parse_args()
    for name in arguments.parts:
        by_name[name](arguments.size)
