"""Runs the tutorial's snippets, and puts small copies of the pictures that they save into docs/images."""

import os
import re
import tempfile
from pathlib import Path

import matplotlib
from PIL import Image

DOCS = Path(__file__).resolve().parents[1]

matplotlib.use("agg")
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    exec("".join(re.findall(r"```python\n(.*?)```", (DOCS / "tutorial.md").read_text("utf-8"), re.DOTALL)), {})
    os.chdir(DOCS)
    for picture in Path(folder).glob("*.png"):
        with Image.open(picture) as image:
            small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        small.save(DOCS / "images" / picture.name, optimize=True)
