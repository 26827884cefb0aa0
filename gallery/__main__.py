"""Rebuild the docs' pictures: ``python -m gallery [TOPIC ...]``."""

import argparse
import importlib
import pkgutil
from pathlib import Path

import matplotlib

FOLDER = Path(__file__).resolve().parent
TOPICS = [module.name for module in pkgutil.iter_modules([str(FOLDER)]) if module.name[0] != "_"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m gallery", description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"of {', '.join(TOPICS)} (default: all)")
    parser.add_argument("--out", type=Path, default=FOLDER.parent / "docs" / "images")
    args = parser.parse_args()
    if unknown := set(args.topics) - set(TOPICS):
        parser.error(f"no topic {', '.join(sorted(unknown))}; choose from {', '.join(TOPICS)}")
    matplotlib.use("agg")
    args.out.mkdir(parents=True, exist_ok=True)
    for topic in args.topics or TOPICS:
        for name, draw in importlib.import_module(f"gallery.{topic}").PICTURES.items():
            draw().savefig(args.out / f"{name}.png", dpi=90, metadata={"Software": None})
            print(args.out / f"{name}.png")


if __name__ == "__main__":
    main()
