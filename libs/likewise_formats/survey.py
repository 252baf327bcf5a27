"""What a person should know about a source's products before they are stored."""

from collections import Counter
from dataclasses import dataclass, field

from likewise_formats.errors import FormatError, quoted
from likewise_formats.folders import UNREAD_IMAGE
from likewise_formats.products import Product
from likewise_formats.sources import Source

EXAMPLES = 20
_PLACEHOLDER_USES = 3
_LONGEST = 200
_HEADINGS = {
    "no_photo": "Products without a photo",
    "photos_missing": "Products none of whose photos is among the files",
    "photo_missing": "Products of which some photos are not among the files",
    "shared_photo": "Products that share their main photo, which may be a placeholder",
    "shared_id": "Products that share an id or a SKU",
    "skipped_file": "Images that are skipped, since they are not JPEG, PNG, WebP or the like",
}


@dataclass
class Finding:
    kind: str
    heading: str
    count: int = 0
    examples: list[tuple[str, str]] = field(default_factory=list)
    """The first few products or files, each with what is the matter."""


class Survey:
    """Show it every product. It looks for files, and downloads and decodes nothing."""

    def __init__(self, source: Source, looks_for_files: bool = True) -> None:
        self._looks_for_files = looks_for_files
        self._source = source
        self._findings = {kind: Finding(kind, heading) for kind, heading in _HEADINGS.items()}
        # Hashes, since there may be millions.
        self._uses: Counter[int] = Counter()
        self._shared: dict[int, tuple[str, str]] = {}
        self._skus: set[int] = set()
        for name in source.skipped:
            self._note("skipped_file", name, "")

    def observe(self, product: Product) -> bool:
        """Whether it has a photo that can be looked for."""
        if product.problem:
            return False
        skus = {variant.id for variant in product.variants if variant.id}
        taken = min((sku for sku in skus if hash(sku) in self._skus), default="")
        self._skus.update(map(hash, skus))
        if product.clash or taken:
            cause = product.clash or f"an earlier product also has the SKU {quoted(taken)}"
            self._note("shared_id", product.id, cause)
        if not product.images and not product.vector:
            self._note("no_photo", product.id, product.title)
        found, missing = self._looked_for(product)
        if missing:
            self._note("photo_missing" if found else "photos_missing", product.id, missing[0])
        for photo, reference in found[:1]:
            self._uses[photo] += 1
            if self._uses[photo] == _PLACEHOLDER_USES:
                self._shared[photo] = reference, product.id
        return bool(found)

    def findings(self) -> list[Finding]:
        shared = self._findings["shared_photo"]
        most = sorted(self._shared, key=lambda photo: -self._uses[photo])
        shared.count = sum(self._uses[photo] for photo in most)
        shared.examples = [
            (reference[-_LONGEST:], f"{self._uses[photo]:,} products, such as {quoted(item)}")
            for photo in most[:EXAMPLES]
            for reference, item in [self._shared[photo]]
        ]
        return [finding for finding in self._findings.values() if finding.count]

    def _looked_for(self, product: Product) -> tuple[list[tuple[int, str]], list[str]]:
        found, missing = [], []
        layout = self._source.layout
        for reference in product.images:
            if UNREAD_IMAGE.fullmatch(reference.partition("?")[0]):
                self._note("skipped_file", reference, f"of {quoted(product.id)}")
            elif self._source.url_of(reference) or not self._looks_for_files:
                found.append((hash(reference), reference))
            else:
                try:
                    found.append((hash(self._source.files.identify(reference)), reference))
                except FormatError as error:
                    cause = (layout and layout.store.image_hint) or error
                    missing.append(f"{quoted(reference)}: {cause}")
        return found, missing

    def _note(self, kind: str, name: str, cause: str) -> None:
        finding = self._findings[kind]
        finding.count += 1
        if len(finding.examples) < EXAMPLES:
            printable = name[:_LONGEST].encode(errors="replace").decode()
            finding.examples.append((printable, cause[: 2 * _LONGEST]))
