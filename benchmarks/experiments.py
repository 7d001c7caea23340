"""Runs the two studies, and writes docs/experiments.md from studies/page.md."""

import argparse
from pathlib import Path
from string import Template

from studies import boards, paper

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10, help="repeats of 10-fold CV")
    parser.add_argument("--output", type=Path, default=ROOT / "docs/experiments.md")
    arguments = parser.parse_args()
    template = Template((ROOT / "benchmarks/studies/page.md").read_text("utf-8"))
    page = template.substitute(boards.build_sections() | paper.build_sections(arguments.repeats))
    arguments.output.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
