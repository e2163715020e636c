"""The share of printed fields that a pair of bundles reads rightly.

python benchmarks/forms.py LINE_BUNDLE PAGE_BUNDLE --data FORMS
"""

import argparse
from pathlib import Path

from edgeocr import PageReader
from edgeocr.data.pages import read_pages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundles", nargs=2)
    parser.add_argument("--data", type=Path, required=True, help="From synth --kind forms.")
    options = parser.parse_args()
    forms = read_pages(options.data)
    with PageReader(*options.bundles) as reader:
        readings = reader.read(form.image for form in forms)
        right = [
            reading.fields[region.label.removesuffix("_value")].split() == region.text.split()
            for form, reading in zip(forms, readings, strict=True)
            for region in form.regions
            if region.label.endswith("_value")
        ]
    print(
        f"{sum(right)} of {len(right)} fields have every word right: {sum(right) / len(right):.1%}"
    )


if __name__ == "__main__":
    main()
