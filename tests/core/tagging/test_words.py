"""The tagger with words, with inputs missing, and with more items than references."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from likewise_core.encoders import RELEASED, words_encoder
from likewise_core.tagging.distance import take
from likewise_core.tagging.kernel import solve_ridge
from likewise_core.tagging.labels import label_matrix
from likewise_core.tagging.linear import STRANGER, LinearFit, design_of, folds_of, regress
from likewise_core.tagging.population import Labels, Population
from likewise_core.tagging.references import choose_references, is_sample
from likewise_core.tagging.storage import dump_tagger, load_tagger
from likewise_core.tagging.tagger import fit_tagger
from likewise_core.tagging.terms import METHODS, ItemTags, Wording

ENCODERS = (*RELEASED, words_encoder("", "test", 8))
PHOTO, SENTENCE = (encoder.main.name for encoder in ENCODERS)
MATERIALS = ["cotton", "wool", "silk"]


def shop(count, seed=0):
    """Photos hint at the material, and words tell the fit. Most titles state the material."""
    rng = np.random.default_rng(seed)
    material, fit = rng.integers(3, size=count), rng.integers(2, size=count)
    features = {
        PHOTO: np.eye(8)[material] + np.eye(8)[4 + fit] * 0.3 + rng.normal(size=(count, 8)) * 0.4,
        SENTENCE: np.eye(8)[fit] + rng.normal(size=(count, 8)) * 0.2,
    }
    tags = [
        ItemTags(frozenset([f"material:{MATERIALS[m]}", f"fit:{f}"]))
        for m, f in zip(material, fit, strict=True)
    ]
    said = [Wording(f"{MATERIALS[m] * (rng.random() < 0.7)} shirt") for m in material]
    return {name: rows.astype(np.float32) for name, rows in features.items()}, tags, said


def fit(features, tags, said, method="default"):
    items = {str(row): item for row, item in enumerate(tags)}
    return fit_tagger(ENCODERS, features, items, method, wordings=said)


def judge(tagger, *wording):
    """The scores of a product that looks like cotton, and its automatic tags."""
    features = {PHOTO: np.eye(8)[[0]] * 1.3, SENTENCE: np.eye(8)[[0]]}
    embedded = tagger.embed(features, tagger.reader.cases([Wording(*wording)]))
    scores = tagger.score(embedded)
    automatic = np.array(tagger.tags)[tagger.automatic(embedded, scores, 0.9)[0]]
    return dict(zip(tagger.tags, scores[0], strict=True)), set(automatic) - {"fit:0"}


@pytest.fixture(scope="module")
def tagger():
    features, tags, said = shop(400)
    tags[0], said[0] = ItemTags(frozenset(["material:linen"])), Wording("Linen shirt")
    tags[1] = replace(tags[1], given=tags[1].given | {"organic"})
    for row in range(1, 15):
        said[row] = Wording(f"Organic {said[row].title}")
    for row in range(200, 400):
        said[row] = replace(said[row], description="A silk ribbon thanks you for your order.")
    return fit(features, tags, said)


@pytest.mark.parametrize("missing", [None, PHOTO, SENTENCE])
def test_scores_and_automatic_tags_are_honest_whatever_is_missing(tagger, missing):
    features, tags, said = shop(2000, seed=1)
    if missing:
        features[missing] *= 0
    embedded = tagger.embed(features, None if missing == SENTENCE else tagger.reader.cases(said))
    scores = tagger.score(embedded)
    truth = label_matrix([item.given for item in tags], tagger.tags).toarray() > 0
    for inside in (scores >= 0.9, (scores >= 0.4) & (scores < 0.9)):
        assert truth[inside].mean() == pytest.approx(scores[inside].mean(), abs=0.1)
    automatic = tagger.automatic(embedded, scores, 0.9)
    assert truth[automatic].mean() >= 0.89
    assert automatic.sum() / truth.sum() > {None: 0.93, PHOTO: 0.8, SENTENCE: 0.3}[missing]


def test_a_stated_value_beats_the_photo_even_if_it_was_seen_once(tagger):
    assert judge(tagger, "Shirt")[1] == {"material:cotton"}
    for material in ("wool", "linen"):
        scores, automatic = judge(tagger, f"Blue {material} shirt")
        assert scores[f"material:{material}"] > 0.85 > 0.15 > scores["material:cotton"]
        assert automatic - {"material:linen"} == {f"material:{material}"} - {"material:linen"}


@pytest.mark.parametrize(
    "title", ["Blue Polyester Runner", "Cotton-look shirt", "Shirt, no cotton"]
)
def test_what_the_title_rules_out_is_not_automatic(tagger, title):
    scores, automatic = judge(tagger, title)
    assert scores["material:cotton"] < 0.5 and not automatic


def test_a_stated_word_that_most_items_lack_is_suggested_but_not_automatic(tagger):
    scores, automatic = judge(tagger, "Organic shirt")
    assert scores["organic"] > 0.5 and "organic" not in automatic


def test_boilerplate_states_nothing(tagger):
    boilerplate = "A silk ribbon thanks you for your order."
    assert judge(tagger, "Shirt", boilerplate) == judge(tagger, "Shirt")
    silk = [judge(tagger, "Shirt", text)[0]["material:silk"] for text in ("", "Woven from silk.")]
    assert silk[1] > 10 * silk[0]


def test_a_silent_title_leaves_it_to_the_photo_where_all_examples_state_the_value():
    features, tags, _ = shop(150)
    materials = [next(tag[9:] for tag in item.given if "material" in tag) for item in tags]
    features[SENTENCE][np.arange(150), [5 + MATERIALS.index(name) for name in materials]] += 2
    tagger = load_tagger(dump_tagger(fit(features, tags, list(map(Wording, materials)))))
    scores, automatic = judge(tagger, "Shirt")
    assert scores["material:cotton"] > 0.9 and automatic == {"material:cotton"}


def test_one_example_makes_nothing_automatic_by_looks():
    features, tags, said = shop(200)
    features[PHOTO][0, 7] = 3
    tags[0] = ItemTags(frozenset(["material:wood"]))
    tagger = fit(features, tags, said)
    embedded, wood = tagger.embed(take(features, slice(1))), tagger.tags.index("material:wood")
    assert tagger.score(embedded)[0, wood] > 0.5
    assert tagger.thresholds(0.9, embedded)[0, wood] == np.inf


@pytest.mark.parametrize("method", METHODS)
def test_references_may_lack_either_input_and_survive_storage(method):
    features, tags, said = shop(90)
    features[PHOTO][:40], features[SENTENCE][42:] = 0, 0
    said[42:] = [Wording()] * 48
    tags[0] = replace(tags[0], given=tags[0].given | {"sleeve:long"})
    features = {name: rows.astype(np.float16) for name, rows in features.items()}
    tagger = fit(features, tags, said, method)
    loaded = load_tagger(dump_tagger(tagger))
    fresh, truth, said = shop(100, seed=1)
    first, second = (t.score(t.embed(fresh, t.reader.cases(said))) for t in (tagger, loaded))
    np.testing.assert_allclose(first, second, atol=1e-4)
    assert loaded.encoders == ENCODERS
    right = label_matrix([item.given for item in truth], tagger.tags).toarray()[:, 2:5] > 0
    assert first[:, 2:5][right].mean() > 0.7


@pytest.mark.parametrize("seed", range(3))
def test_repeated_photos_and_titles_fit(seed):
    features, tags, said = shop(30, seed)
    rows = np.random.default_rng(seed).integers(30, size=400)
    features = take(features, rows)
    features[SENTENCE][:] = features[SENTENCE][0]
    tagger = fit(features, [tags[row] for row in rows], [said[0]] * len(rows))
    truth = tagger.annotations.matrix.toarray() > 0
    assert ((tagger.score(tagger.embed(features)) > 0.5) == truth).all()


def test_a_kernel_that_rounding_spoiled_gets_a_larger_ridge():
    gram, truth = np.array([[0.97, 1], [1, 0.97]], np.float32), np.eye(2, dtype=np.float32)
    expected = np.linalg.inv(gram + 0.08 * np.eye(2))
    coefficients, diagonal = solve_ridge(gram, truth, 0.005)
    assert coefficients == pytest.approx(expected, rel=1e-3)
    assert diagonal == pytest.approx(expected.diagonal(), rel=1e-3)


def test_items_outside_the_sample_teach():
    rng = np.random.default_rng(0)
    kinds = rng.integers(30, size=3500)
    features = {PHOTO: (np.eye(40)[kinds] + rng.normal(size=(3500, 40)) * 0.3).astype(np.float32)}

    def fitted(labels, everyone=True):
        items = {str(row): ItemTags(frozenset([f"kind:{k:02}"])) for row, k in enumerate(labels)}
        chosen = choose_references(items.items(), 120)
        assert is_sample(chosen)
        population = Population(Labels.of(items.items), lambda rows, _: take(features, rows))
        references = take(features, np.array(list(chosen), int))
        tagger = fit_tagger(
            RELEASED, references, chosen, population=population if everyone else None
        )
        return load_tagger(dump_tagger(tagger))

    def right(tagger):
        scores = tagger.score(tagger.embed(take(features, slice(3000, None))))
        return (scores.argmax(axis=1) == kinds[3000:]).mean()

    tagger = fitted(kinds[:3000])
    assert right(tagger) > right(fitted(kinds[:3000], everyone=False)) + 0.15
    assert tagger.vocabulary.examples.tolist() == np.bincount(kinds[:3000]).tolist()


def test_the_linear_model_scores_an_item_without_its_own_tags():
    rng = np.random.default_rng(0)
    views = {"noise": rng.normal(size=(300, 150)).astype(np.float32)}
    truth, folds = rng.random((300, 10)) < 0.1, folds_of(map(str, range(300)))
    labels = sparse.csr_array(truth.astype(np.float32))
    found = regress(
        lambda rows: (rows, take(views, rows)), np.arange(300), folds, labels, [150], np.ones(1)
    )
    fit, design = LinearFit(found.weights, np.ones(1)), design_of(views)
    own = fit.outputs(design, folds)
    assert (own[~truth].mean(), own[~truth].std()) == pytest.approx((0, 1), abs=0.05)
    assert (
        abs(own[truth].mean()) < 0.2 < 1 < fit.outputs(design, np.full(300, STRANGER))[truth].mean()
    )


def test_only_items_whose_tags_all_have_plenty_are_thinned():
    items = {str(n): ItemTags(frozenset(["common", *["rare"] * (n < 50)])) for n in range(5000)}
    labels = Labels.of(items.items)
    common, rare = labels.matrices(["common", "rare"])[0].sum(axis=0)
    assert 950 < common < 1150 and rare == 50


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(40))
def test_any_small_catalog_fits(seed):
    """With repeats, missing inputs, decisions, and sometimes more items than references."""
    rng = np.random.default_rng(seed)
    count, pool = rng.choice([4, 7, 30, 70]), ["a:x", "a:y", "material:wool", "sale", "category:c"]
    features, _, said = shop(count, seed)
    features = take(features, rng.integers(rng.choice([1, 3, count]), size=count))
    lacks = rng.choice(3, count, p=rng.dirichlet(np.ones(3)))
    features[PHOTO][lacks == 1], features[SENTENCE][lacks == 2] = 0, 0
    odds = rng.choice([0, 0.1, 0.5, 1], (3, len(pool)), p=[0.45, 0.3, 0.15, 0.1])
    items = {
        str(row): ItemTags(*(frozenset(np.array(pool)[some].tolist()) for some in chosen))
        for row, chosen in enumerate(rng.random((count, *odds.shape)) < odds)
    }
    chosen, everyone = choose_references(items.items(), 20), Labels.of(items.items)
    rows, places = np.array(list(chosen), int), np.array(everyone.ids, int)
    population = Population(everyone, lambda some, _: take(features, places[some]))
    tagger = fit_tagger(
        ENCODERS,
        take(features, rows),
        chosen,
        METHODS[max(seed % 6 - 2, 0)],
        wordings=[said[row] for row in rows],
        population=population if is_sample(chosen) else None,
    )
    if tagger is None:
        tagged = [row for row in rows if items[str(row)].carried]
        assert max((lacks[tagged] != gone).sum() for gone in (1, 2)) < 4
    else:
        scores = tagger.score(tagger.embed(features, tagger.reader.cases(said)), list(items))
        assert ((scores >= 0) & (scores <= 1.0001)).all()
