"""Reading a report's page and its plots."""

import re
from base64 import b64decode
from pathlib import Path
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"


def texts_in(svg):
    return [each.text for each in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def readable_page(folder):
    """The page's HTML. It has no backtick, and each axis with numbers on it has a label."""
    page = Path(folder, "report.html").read_text("utf-8")
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    assert images and "`" not in page
    for image in images:
        # A panel's own axes. Its colour bar lies deeper, and is named by the title.
        for axis in ElementTree.fromstring(b64decode(image)).iterfind("*/*[@id='axes_1']/*[@id]"):
            if axis.get("id").startswith("matplotlib.axis"):
                ticks = [each.text for each in axis.iterfind(f"*/*/{SVG}text")]
                is_numeric = ticks and all(re.fullmatch(r"[-−+e\d.%]+", tick) for tick in ticks)
                assert not is_numeric or axis.findall(f"*/{SVG}text"), texts_in(b64decode(image))
    return page
