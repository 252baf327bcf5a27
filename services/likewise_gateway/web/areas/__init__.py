"""The app's pages, one module for each area."""

from likewise_gateway.web.areas import (
    answering,
    catalogs,
    duplicates,
    exports,
    imports,
    items,
    learning,
    lenses,
    operations,
    publishing,
    search,
    shaping,
    tagger,
    tags,
    tree,
    words,
)

AREAS = (
    catalogs.area,
    imports.area,
    items.area,
    lenses.area,
    answering.area,
    learning.area,
    tree.area,
    shaping.area,
    publishing.area,
    tags.area,
    tagger.area,
    words.area,
    search.area,
    duplicates.area,
    exports.area,
    operations.area,
)
