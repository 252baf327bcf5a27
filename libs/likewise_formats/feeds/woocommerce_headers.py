"""WooCommerce's exporter writes its headers in the language of the shop's administrator."""
# ruff: noqa: RUF001

import re
from itertools import islice

from likewise_formats.tables import Table

_SPELLINGS = {
    "Type": "Typ; Tipo; Тип; Tyyppi; Tür; Tip; Típus; Τύπος; Rodzaj; タイプ; 类型",
    "SKU": "UGS; Artikelnummer; COD; REF; Артикул; Varenummer; Varenummer (SKU); Artikelnr; "
    "Produktnummer; Tuotetunnus (SKU); Katalogové číslo; Stok kodu (SKU); Cikkszám; "
    "Κωδικός προϊόντος; 商品コード",
    "Name": "Nom; Nombre; Nome; Naam; Nazwa; Имя; Название; Назва; Ім'я; Namn; Navn; Nimi; Jméno; "
    "Název; İsim; Nume; Név; Όνομα; 名前; 名称",
    "Published": "Publié; Veröffentlicht; Publicado; Pubblicato; Gepubliceerd; Opublikowano; "
    "Opublikowany; Опубликован; Publicerad; Udgivet; Publisert; Julkaistu; Publikováno; 公開済み",
    "Is featured?": "Mis en avant ?; Ist hervorgehoben?; ¿Está destacado?; In primo piano?; "
    "Uitgelicht?; Em destaque?; Czy jest polecany?; Рекомендуемый?",
    "Visibility in catalog": "Visibility in catalogue; Visibilité dans le catalogue; "
    "Sichtbarkeit im Katalog; Visibilidad en el catálogo; Visibilità nel catalogo; "
    "Zichtbaarheid in catalogus; Visibilidade no catálogo; Widoczność w katalogu; "
    "Видимость в каталоге; Synlighet i katalog",
    "Short description": "Description courte; Kurzbeschreibung; Descripción corta; "
    "Breve descrizione; Korte beschrijving; Korte omschrijving; Descrição curta; Krótki opis; "
    "Краткое описание; Короткое описание; Kort beskrivning; Kort beskrivelse",
    "Description": "Beschreibung; Descripción; Descrizione; Beschrijving; Descrição; Opis; "
    "Описание; Опис; Beskrivning; Beskrivelse; Kuvaus; Popis; Açıklama; Descriere; Leírás; "
    "Περιγραφή; 説明; 描述",
    "Date sale price starts": "Date de début de promo; Datum, an dem Angebotspreis beginnt; "
    "Día en que empieza el precio rebajado; Data di partenza del prezzo in saldo; "
    "Startdatum actieprijs; Дата начала действия{...}",
    "Date sale price ends": "Date de fin de promo; Datum, an dem Angebotspreis endet; "
    "Día en que termina el precio rebajado; Termine data del prezzo di vendita; "
    "Einddatum actieprijs; Дата окончания действия{...}",
    "In stock?": "En stock ?; Vorrätig?; ¿En inventario?; ¿Existencias?; Op voorraad?; "
    "Em estoque?; Em stock?; W magazynie?; В наличии?; I lager?; På lager?",
    "Sale price": "Tarif promo; Prix de vente; Angebotspreis; Precio rebajado; Prezzo in offerta; "
    "Actieprijs; Preço promocional; Cena promocyjna; Акционная цена; Цена распродажи; Reapris",
    "Regular price": "Tarif régulier; Prix de base; Regulärer Preis; Precio normal; "
    "Prezzo di listino; Reguliere prijs; Preço normal; Базовая цена; Ordinarie pris",
    "Categories": "Kategorien; Categorías; Categorie; Categorieën; Kategorie; Категории; "
    "Категорії; Kategorier; Osastot; Kategoriler; Categorii; Kategóriák; Κατηγορίες; "
    "カテゴリー; 分类",
    "Tags": "Étiquettes; Schlagwörter; Etiquetas; Etichette; Tag; Tagi; Метки; Позначки; "
    "Etiketter; Taggar; Stikkord; Avainsanat; Štítky; Etiketler; Etichete; Címkék; Ετικέτες; "
    "タグ; 标签",
    "Images": "Bilder; Imágenes; Immagini; Immagine; Afbeeldingen; Imagens; Obrazki; Obrazy; "
    "Zdjęcia; Изображения; Зображення; Billeder; Kuvat; Obrázky; Görseller; Imagini; Képek; "
    "Εικόνες; 画像; 图片",
    "Parent": "Übergeordnetes Produkt; Superior; Padre; Genitore; Hoofd; Ascendente; Pai; "
    "Nadrzędny; Родительский; Батьківський; Överordnad; Förälder; Forælder; Forelder; "
    "Nadřazené; Ebeveyn; Părinte; Szülő; Γονέας; 親; 父级",
    "Upsells": "Produits suggérés; Zusatzverkäufe; Ventas dirigidas; Up-sell; Апсейл; Апсэлы",
    "External URL": "URL externe; Externe URL; URL externa; URL esterna; Внешний URL",
    "Brands": "Brand; Marques; Marken; Marcas; Marchi; Merken; Marki; Бренды",
    "Attribute {n} name": "Nom de l'attribut {n}; Attribut {n} Name; Nombre del atributo {n}; "
    "Attributo {n} nome; Nome dell'attributo {n}; Naam eigenschap {n}; Attribuut {n} naam; "
    "Nome do atributo {n}; Nazwa atrybutu {n}; Имя атрибута {n}; Название атрибута {n}",
    "Attribute {n} value(s)": "Valeur(s) de l'attribut {n}; Attribut {n} Wert(e); "
    "Valor(es) del atributo {n}; Attributo {n} valuta(e); Valore dell'attributo {n}; "
    "Waarde eigenschap {n}; Attribuut {n} waarde(n); Valores do atributo {n}; "
    "Wartości atrybutu {n}; Значение(-я) аттрибута(-ов) {n}; Значения атрибутов {n}",
}
# A price is only "Cena" in Polish and "Preço" in Brazil, as in anyone's table: that proves nothing.
PLAIN_PRICES = ("Cena", "Preço")
TRANSLATIONS = {name: spellings.split("; ") for name, spellings in _SPELLINGS.items()}

TYPES = {"simple", "variable", "variation", "grouped", "external"}
_VISIBILITIES = {"visible", "catalog", "search", "hidden"}
_FROM_VISIBILITY = {
    "Name": -3, "Published": -2, "Visibility in catalog": 0, "Short description": 1,
    "Description": 2, "Date sale price starts": 3, "Date sale price ends": 4, "In stock?": 7,
}  # fmt: skip
_FROM_HEIGHT = {
    "Sale price": 3, "Regular price": 4, "Categories": 5, "Tags": 6, "Images": 8, "Parent": 11,
    "Upsells": 13, "External URL": 15,
}  # fmt: skip
_UNIT = re.compile(r".*[(\uff08].{1,6}[)\uff09]")


def places_by_order(table: Table) -> dict[str, int]:
    """An export of all columns has them in one order in every language, and its values in English.

    Versions have added columns, so places count from the visibility and from the height.
    """
    header = table.header
    if len(header) < 35:
        return {}
    rows = [cells for _, cells in islice(table.rows(), 20)]
    if not any(cells[1].split(",")[0] in TYPES for cells in rows):
        return {}
    visibility = next((at for at in (6, 7) if {row[at] for row in rows} <= _VISIBILITIES), 0)
    height = next((at for at in range(19, 24) if all(map(_UNIT.match, header[at - 3 : at + 1]))), 0)
    if not (visibility and height) or height + 17 >= len(header):
        return {}
    return (
        {"ID": 0, "Type": 1, "SKU": 2}
        | {name: visibility + step for name, step in _FROM_VISIBILITY.items()}
        | {name: height + step for name, step in _FROM_HEIGHT.items()}
    )
