"""python -m incompat export NAME OUT.pt"""

from __future__ import annotations

import argparse
import sys

from . import InvalidInput, export


def _sides(text: str) -> list[int]:
    sides = [int(side) for side in text.lower().split("x")]
    if len(sides) > 2 or min(sides) < 1:
        raise ValueError(text)
    return sides


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m incompat")
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "export", help="write a timm or Hugging Face image classifier, or DETR, as a TorchScript file"
    )
    command.add_argument("model", help="a hub name, such as timm/resnet18.a1_in1k, or a folder")
    command.add_argument("out", help="the file to write, such as model.pt")
    command.add_argument(
        "--size", type=_sides, metavar="HxW", help="resize images to this, in place of the model's own"
    )
    arguments = parser.parse_args()
    try:
        export(arguments.model, arguments.out, size=arguments.size)
    except ImportError as error:
        print(f"incompat: exporting needs {error.name}. Run: pip install torch timm transformers", file=sys.stderr)
        return 1
    except (InvalidInput, OSError) as error:
        print(f"incompat: {error}", file=sys.stderr)
        return 2 if isinstance(error, InvalidInput) else 1
    print(f"Wrote {arguments.out}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
