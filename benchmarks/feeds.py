"""Time and peak memory of reading generated feeds, whose products' rows lie far apart.

python -m benchmarks.feeds [--rows 100000 1000000] [--formats csv xlsx ...]
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROWS_PER_PRODUCT = 4
HEADERS = {
    "csv": ["id", "title", "image", "tags", "category"],
    "shopify": ["Handle", "Title", "Image Src", "Tags", "Type"],
    "google-xml": ["item_group_id", "title", "image_link", "color", "product_type", "id"],
}
READER = """
import resource, sys, time
from likewise_formats.sources import open_source
with open_source(sys.argv[1]) as source:
    images = sum(len(product.images) for product in source)
    print(len(source), images, time.process_time(), resource.getrusage(0).ru_maxrss)
"""


def rows(count: int) -> Iterator[list[str]]:
    for row in range(count):
        product = row * 7919 % (count // ROWS_PER_PRODUCT)
        yield [
            f"product-{product}",
            f"Ribbed wool jumper with a round neck, number {product}",
            f"https://images.example.com/files/products/{product}/photo-{row}.jpg",
            f"wool, winter, style {product % 500}",
            f"Clothing > Group {product % 40}",
        ]


def write(path: Path, kind: str, count: int) -> None:
    header = HEADERS.get(kind, HEADERS["csv"])
    if kind == "xlsx":
        write_workbook(path, header, count)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        if kind == "jsonl":
            records = (dict(zip(header, row, strict=True)) for row in rows(count))
            file.writelines(json.dumps(record) + "\n" for record in records)
        elif kind == "google-xml":
            file.write('<rss xmlns:g="http://base.google.com/ns/1.0"><channel>\n')
            for number, row in enumerate(rows(count)):
                cells = zip(header, [*row, number], strict=True)
                file.write(f"<item>{''.join(f'<g:{k}>{v}</g:{k}>' for k, v in cells)}</item>\n")
            file.write("</channel></rss>")
        else:
            csv.writer(file).writerow(header)
            csv.writer(file).writerows(rows(count))


def write_workbook(path: Path, header: list[str], count: int) -> None:
    """Every cell is a shared string of its own, the most that a reader may have to hold."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("xl/workbook.xml", '<workbook><sheet name="Feed" r:id="1"/></workbook>')
        book.writestr("xl/_rels/workbook.xml.rels", '<Relationship Id="1" Target="sheet.xml"/>')
        with book.open("xl/sharedStrings.xml", "w") as file:
            file.write(b"<sst>")
            for table in ([header], rows(count)):
                for row in table:
                    file.write("".join(f"<si><t>{cell}</t></si>" for cell in row).encode())
            file.write(b"</sst>")
        with book.open("xl/sheet.xml", "w") as file:
            file.write(b"<worksheet><sheetData>")
            for row in range(count + 1):
                strings = range(row * len(header), (row + 1) * len(header))
                cells = "".join(f'<c t="s"><v>{string}</v></c>' for string in strings)
                file.write(f"<row>{cells}</row>".encode())
            file.write(b"</sheetData></worksheet>")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--formats", nargs="+", default=[*HEADERS, "jsonl", "xlsx"])
    parser.add_argument("--data", help="unused: the feeds are generated")
    arguments = parser.parse_args()
    print("| Format | Rows | File (MB) | CPU time (s) | Peak memory (MB) |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "feed"
        for kind in arguments.formats:
            for count in arguments.rows:
                write(path, kind, count)
                output = subprocess.check_output([sys.executable, "-c", READER, path], text=True)
                products, images, seconds, peak = map(float, output.split())
                assert (products, images) == (count // ROWS_PER_PRODUCT, count), output
                megabytes = peak / 1e6 * (1 if sys.platform == "darwin" else 1024)
                size = path.stat().st_size / 1e6
                line = f"| {kind} | {count:,} | {size:.0f} | {seconds:.1f} | {megabytes:.0f} |"
                print(line, flush=True)


if __name__ == "__main__":
    main()
